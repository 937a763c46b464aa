"""Small bundles made without the pipeline: taught the toy pair in a second or two, or given one fixed habit."""

import argparse

import torch
from torch.nn.utils.rnn import pad_sequence

from hanying.model.initialisation import initialise
from hanying.model.shape import EOS, PAD, SOS, Shape
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer
from hanying.pipeline.system.files import write_json
from hanying.pipeline.text.languages import LANGUAGES, source_and_target
from hanying.pipeline.text.tokenizers import DESCRIPTION, load_tokenizer
from hanying.pipeline.text.tokenizers.subwords import learn_subwords
from hanying.pipeline.text.tokenizers.words import SPECIALS, count_words
from hanying.pipeline.translate.bundle import VOCAB, Bundle, save_weights
from support.toy import toy_pairs

NORMALISATION = {"script": "simplified", "widths": True, "punctuation": True}
TEXTS = dict(zip(LANGUAGES, map(list, zip(*toy_pairs(600), strict=True)), strict=True))


def write_vocabulary(folder, kind):
    words = {}
    folder.mkdir(parents=True)
    for language, texts in TEXTS.items():
        if kind == "jieba":
            words[language] = [*SPECIALS, *sorted(count_words(texts, language, ()))]
        else:
            (folder / f"{language}.model").write_bytes(learn_subwords(texts, 400, "bpe", language == "en"))
    write_json(folder / DESCRIPTION, {"kind": kind, "joint": False, "words": words, "terms": []})


def make_bundle(folder, prepare, kind="sentencepiece", lang="zh2en", **options):
    """`prepare(model, source_tokenizer, target_tokenizer)` gives the model its weights."""
    write_vocabulary(folder / VOCAB, kind)
    source, target = (load_tokenizer(folder / VOCAB, language) for language in source_and_target(lang))
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "width": 48, "heads": 2, "feed_forward": 64, "max_length": 48}
    shape = Shape(source.size, target.size, dropout=0, **sizes | options)
    torch.manual_seed(0)
    model = Transformer(shape)
    initialise(model)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the model is too small to share
    prepare(model, source, target)
    torch.set_num_threads(threads)
    Bundle(lang, shape, NORMALISATION).write(folder)
    save_weights(model, folder)
    return folder


def taught(lang="zh2en", steps=120):
    def grid(sentences):
        return pad_sequence([torch.tensor(ids) for ids in sentences], batch_first=True)

    def teach(model, source, target):
        source_texts, target_texts = (TEXTS[language] for language in source_and_target(lang))
        sources = grid([*ids, EOS] for ids in source.encode(source_texts))
        targets = grid([SOS, *ids, EOS] for ids in target.encode(target_texts))
        optimiser = torch.optim.Adam(model.parameters(), lr=0.008, fused=True)
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = 0.008 * min(1, 2 - 2 * step / steps)
            rows = torch.randint(len(sources), (24,))
            predicted = model(Tokens.padded(sources[rows]), Tokens.padded(targets[rows, :-1]))
            torch.nn.functional.nll_loss(predicted, targets[rows, 1:].flatten(), ignore_index=PAD).backward()
            optimiser.step()
            optimiser.zero_grad()

    return teach


def always_preferring(*pieces):
    """A model, untied, that ranks these pieces first, in this order, whatever it has read or written."""

    @torch.no_grad()
    def prepare(model, source, target):
        model.decoder_norm.weight.zero_()
        model.decoder_norm.bias.fill_(1 / model.shape.width)
        for rank, piece in enumerate(pieces):
            model.generator.linear.weight[target.pieces().index(piece)] = 8 * (len(pieces) - rank) + 16

    return prepare


def call(command, *arguments):
    """Run a command's module in this process."""
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args(map(str, arguments)))
