"""How a model does on text as people have it: spans, numbers, capitals, quotations, terms, and its own confidence.

python benchmarks/real_text.py --model MODEL [--only survival writing glossary confidence speed] [--split test]
"""

import argparse
import random
import re
import statistics
import time
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

from built_corpus import DATA, MANUAL, real_pairs

from hanying import Translator
from hanying.pipeline.text.items import find_items
from hanying.pipeline.text.numbers import CHINESE_AMOUNT, ENGLISH_AMOUNT, chinese_amount, english_amount, times_said
from hanying.pipeline.text.scoring import bleu
from hanying.pipeline.text.spans import find_spans, prose_of

REAL_STRINGS = {
    "The Python manual": MANUAL,
    "XLIFF": "formats/focus-ios.xliff",
    "gettext": "formats/vim.zh_CN.cp936.po",
}
NOUNS = (
    "学校 school,老师 teacher,医院 hospital,电话 phone,咖啡 coffee,法语 French,波士顿 Boston,钥匙 key,自行车 bicycle,"
    "房间 room,朋友 friend,问题 problem,父亲 father,医生 doctor,电影 movie,音乐 music,苹果 apple,"
    "火车 train,窗户 window,时间 time,汤姆 Tom,玛丽 Mary,英语 English,学生 student,公园 park,房子 house,"
    "故事 story,名字 name,会议 meeting"
)


def held_out(translator: Translator, split: str) -> tuple[list[str], list[str]]:
    folder = DATA / "tatoeba" / "split"
    sides = (translator.source, translator.target)
    return tuple((folder / f"{split}.{side}").read_text(encoding="utf-8").splitlines() for side in sides)


def spans_of(text: str) -> Counter[str]:
    """Of a Markdown link only the target counts, and of an ICU message only the start: the rest is translated."""
    spans = (text[start:end].rstrip(".") for _, start, end in find_spans(text))
    return Counter(re.sub(r"^!?\[.*\](?=\()|(?<=plural,).*|(?<=select,).*", "", span) for span in spans)


def values_in(text: str) -> list[Decimal]:
    if text.isascii() or not re.search("[万亿]", text):
        return [english_amount(*amount) for amount in ENGLISH_AMOUNT.findall(text)]
    return [chinese_amount(amount) for amount in CHINESE_AMOUNT.findall(text) if amount[0].isdigit()]


def survival(translator: Translator, args: argparse.Namespace) -> None:
    for name, corpus in REAL_STRINGS.items():
        texts = real_pairs(corpus)[translator.source].sample(fraction=1, shuffle=True, seed=args.seed).to_list()
        texts = [text for text in texts if find_items(text, translator.source) or values_in(text)][: args.strings]
        counts = Counter[str]()
        for text, result in zip(texts, translator.results(texts), strict=True):
            output, _, flags = result.attempts[0]
            spans, written = spans_of(text), spans_of(output)
            counts.update(spans=spans.total(), kept=sum(n for span, n in spans.items() if written[span] == n))
            values, found = values_in(prose_of(text)), values_in(prose_of(output))
            kept = [v in found or (v in range(13) and times_said(int(v), output, translator.target)) for v in values]
            counts.update(numbers=len(values), same=sum(map(bool, kept)), by_rule=flags.count("span"))
            is_modelled = result.origin == "model"
            counts.update(items=is_modelled * sum(item.value is None for item in find_items(text, translator.source)))
            if args.show and (spans != written or not all(kept)):
                print(f"  {text}\n  {output}")
        print(
            f"{name}, {len(texts)} strings: {counts['kept'] / counts['spans']:.2%} of {counts['spans']} spans survive, "
            f"and {counts['same'] / counts['numbers']:.2%} of {counts['numbers']} numbers; "
            f"the model placed {1 - counts['by_rule'] / counts['items']:.1%} of spans and codes by itself"
        )


def writing(translator: Translator, args: argparse.Namespace) -> None:
    """Marks and emoji are taken off the output again, so that they earn nothing."""
    sources, references = held_out(translator, args.split)
    space = {"en": " ", "zh": ""}
    quotes = '""' if translator.source == "en" else "“”"

    def scored(change: Callable[[tuple[str, ...]], str], together: int = 1) -> float:
        outputs = translator.translate_batch([change(group) for group in batched(sources, together)])
        outputs = [re.sub(r'^(- |["“])|( ?😀|["”])$', "", output) for output in outputs]
        joined = [space[translator.target].join(group) for group in batched(references, together)]
        return bleu(outputs, [joined], translator.target)

    ways: dict[str, Callable[[tuple[str, ...]], str]] = {
        "a bullet": lambda group: f"- {group[0]}",
        "an emoji": lambda group: f"{group[0]} 😀",
    }
    if translator.source == "en":
        ways |= {
            "capitals": lambda g: g[0].upper(),
            "title case": lambda g: g[0].title(),
            "lower case": lambda g: g[0].lower(),
        }
    plain = scored(lambda group: group[0])
    print(f"plain: BLEU {plain:.2f}")
    scores = {name: scored(change) for name, change in ways.items()}
    scores["no full stop"] = scored(lambda group: group[0].rstrip(".。"))
    scores["three sentences in a quotation"] = scored(lambda g: space[translator.source].join(g).join(quotes), 3)
    comma = {"en": ", ", "zh": "，"}[translator.source]
    scores["twenty clauses"] = scored(lambda group: comma.join(one.rstrip(".?!。？！") for one in group), 20)
    for name, score in scores.items():
        print(f"{name}: BLEU {score:.2f}, {score / plain:.0%} of plain")


def glossary(translator: Translator, args: argparse.Namespace) -> None:
    """Each term gets a made-up translation, which no model would write by chance."""
    side = translator.source == "en"
    made_up = (f"术语{chr(0x4E59 + n)}" if side else f"Term{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(99))
    terms = {noun.split()[side]: translation for noun, translation in zip(NOUNS.split(","), made_up, strict=False)}
    pattern = re.compile(rf"(?i)\b({'|'.join(terms)})s?\b" if side else f"({'|'.join(terms)})")
    sources = [text for text in held_out(translator, args.split)[0] if pattern.search(text)]
    results = Translator(translator.folder, glossary=terms).assess(sources)
    lower = {term.lower(): translation for term, translation in terms.items()}
    right = sum(
        all(lower[term.lower()] in result.text for term in pattern.findall(text))
        for text, result in zip(sources, results, strict=True)
    )
    by_model = sum("term" not in result.flags for result in results)
    print(f"glossary: {right} of {len(sources)} sentences have their terms; the model placed them in {by_model}")


def confidence(translator: Translator, args: argparse.Namespace) -> None:
    sources, references = held_out(translator, args.split)
    ranked = sorted(zip(translator.assess(sources), references, strict=True), key=lambda pair: pair[0].confidence)
    fifths = [
        bleu([result.text for result, _ in fifth], [[reference for _, reference in fifth]], translator.target)
        for fifth in batched(ranked, len(ranked) // 5)
    ]
    print("BLEU by fifths of confidence:", *(f"{score:.1f}" for score in fifths), f"({fifths[0] / fifths[4]:.2f})")


def speed(translator: Translator, args: argparse.Namespace) -> None:
    """Terms are real words that the sentences lack, but for the 29 of `glossary`."""
    sources, draw = held_out(translator, args.split)[0], random.Random(0)
    pairs = real_pairs("tatoeba/split/train.zh").rows()

    def term(zh: str, en: str) -> str:
        return f"{zh[:2]}{draw.choice(pairs)[0][-3:-1]}\t{en.split()[0]} {draw.choice(pairs)[1].split()[-1][:-1]}x\n"

    with TemporaryDirectory() as folder:
        terms, memory = Path(folder, "terms.tsv"), Path(folder, "memory.tsv")
        nouns = "".join(f"{noun.replace(' ', chr(9))}\n" for noun in NOUNS.split(","))
        terms.write_text(nouns + "".join(term(*draw.choice(pairs)) for _ in range(50_000)), encoding="utf-8")
        doubled = (map(" ".join, zip(*draw.sample(pairs, 2), strict=True)) for _ in range(1_000_000))
        memory.write_text("".join("\t".join(pair) + "\n" for pair in doubled), encoding="utf-8")
        systems = {"alone": translator}
        for name, options in {"50,000 terms": {"glossary": terms}, "a memory of 1M": {"memory": memory}}.items():
            started = time.perf_counter()
            systems[name] = Translator(translator.folder, **options)
            print(f"{name}: loaded in {time.perf_counter() - started:.1f} s")
    seconds: dict[str, list[float]] = {name: [] for name in systems}
    for _ in range(15):
        for name, system in systems.items():
            started = time.perf_counter()
            system.translate_batch(sources)
            seconds[name].append(time.perf_counter() - started)
    for name, times in seconds.items():
        share = statistics.median(seconds["alone"]) / statistics.median(times)
        print(f"{name}: {len(sources) / statistics.median(times):.0f} sentences/s, {share:.0%}")


def main() -> None:
    parts = {part.__name__: part for part in (survival, writing, glossary, confidence, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--split", choices=["valid", "test"], default="valid")
    parser.add_argument("--strings", type=int, default=500, help="of each kind of real strings")
    parser.add_argument("--seed", type=int, default=0, help="which of them")
    parser.add_argument("--show", action="store_true", help="print the strings that lose something")
    args = parser.parse_args()
    translator = Translator(args.model)
    for name in args.only:
        parts[name](translator, args)


if __name__ == "__main__":
    main()
