"""Times one system for decoding.py, in that system's own environment. Each line of JSON in gets one line out.

The first line names the system and its setting. Each later one has sentences to time.
"""

import json
import os
import statistics
import sys
import time
from pathlib import Path


def load_hanying(model, beam, **settings):
    from hanying import Translator

    return Translator(model, beam=beam, **settings).translate_batch


def load_eole(model, beam, precision, batch, threads):
    import torch
    from eole.config.run import PredictConfig
    from eole.inference_engine import InferenceEnginePY

    torch.set_num_threads(threads)
    config = PredictConfig(
        model_path=model,
        src="unused",
        beam_size=beam,
        top_k=1 if beam == 1 else 0,
        batch_size=batch,
        compute_dtype=precision,
        self_attn_backend="pytorch",
        seed=1,
    )
    engine = InferenceEnginePY(config)
    return lambda texts: [best[0] for best in engine.infer_list(texts)[2]]


def load_ctranslate2(model, beam, precision, batch, workers, threads):
    import ctranslate2
    import sentencepiece

    tables = {file.stem: sentencepiece.SentencePieceProcessor(str(file)) for file in Path(model).glob("*.model")}
    chinese, english = (tables[language if language in tables else "joint"] for language in ("zh", "en"))
    translator = ctranslate2.Translator(model, compute_type=precision, inter_threads=workers, intra_threads=threads)

    def translate(texts):
        sources = chinese.encode(texts, out_type=str, num_threads=1)
        limit = min(3 * max(map(len, sources)) + 10, 255)  # as Hanying stops a model that repeats itself
        results = translator.translate_batch(sources, beam_size=beam, max_batch_size=batch, max_decoding_length=limit)
        return [english.decode(result.hypotheses[0]) for result in results]

    return translate


def timed(function, argument):
    started = time.perf_counter()
    result = function(argument)
    return time.perf_counter() - started, result


def measure(translate, sentences, singles):
    translate(sentences[:16])
    seconds, translations = timed(translate, sentences)
    latencies = [timed(translate, [sentence])[0] for sentence in sentences[:singles]]
    return {
        "per_second": len(sentences) / seconds,
        "latency_ms": 1000 * statistics.median(latencies),
        "translations": translations,
    }


def main():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the libraries' own output is no answer
    job = json.loads(input())
    load = {"hanying": load_hanying, "eole": load_eole, "ctranslate2": load_ctranslate2}[job["system"]]
    translate = load(job["model"], job["beam"], **job["setting"])
    print("null", file=answers, flush=True)
    for line in sys.stdin:
        print(json.dumps(measure(translate, **json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
