"""Time and peak memory of each command and endpoint, on a small input, a usual one and one ten times as large.

python benchmarks/commands.py --model MODEL [--only PATTERN]
"""

import argparse
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import openpyxl
import polars as pl
import polib
from built_corpus import DATA, WORK, built_corpus, timed
from serving import running_server

from hanying import Translator
from hanying.pipeline.sources.readers.text import read_lines
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.translate.translator import find_model

FIXTURE = Path(__file__).resolve().parents[1] / "tests" / "fixtures" / "format-1"
NEWS = {"zh": DATA / "ntrex" / "newstest2019-ref.zho-CN.txt", "en": DATA / "ntrex" / "newstest2019-src.eng.txt"}
PAIRS, SENTENCES, VERSIONS = (500, 20_000, 200_000), (1, 50, 500), (1, 20, 200)

Case = tuple[str, str, tuple[int, ...], Callable[[int], list[object]]]  # a label, a unit, sizes, and the arguments


def corpus_file(count: int, suffix: str, folder: Path) -> Path:
    zh, en = (read_lines(path)[:count] for path in built_corpus(PAIRS[-1]))
    pairs, path = pl.DataFrame({"zh": zh, "en": en}), folder / f"pairs-{count}.{suffix}"
    if suffix == "xlsx":
        workbook = openpyxl.Workbook(write_only=True)
        sheet = workbook.create_sheet()
        for row in [pairs.columns, *pairs.rows()]:
            sheet.append(row)
        workbook.save(path)
    elif suffix == "tmx":
        unit = '<tu><tuv xml:lang="zh"><seg>{}</seg></tuv><tuv xml:lang="en"><seg>{}</seg></tuv></tu>\n'
        units = "".join(unit.format(*map(escape, row)) for row in pairs.rows())
        path.write_text(f"<tmx><body>{units}</body></tmx>", encoding="utf-8")
    else:
        {"csv": pairs.write_csv, "jsonl": pairs.write_ndjson, "parquet": pairs.write_parquet}[suffix](path)
    return path


def news_files(count: int, folder: Path) -> list[Path]:
    for language, source in NEWS.items():
        lines = read_lines(source)
        text = "".join(f"{lines[index % len(lines)]}\n" for index in range(count))
        (folder / f"news.{language}").write_text(text, encoding="utf-8")
    return [folder / "news.zh", folder / "news.en"]


def document(count: int, suffix: str, folder: Path) -> Path:
    sentences, path = read_lines(NEWS["zh"])[:count], folder / f"news-{count}.{suffix}"
    if suffix == "po":
        catalogue = polib.POFile()
        catalogue.extend(polib.POEntry(msgid=sentence) for sentence in dict.fromkeys(sentences))
        catalogue.save(str(path))
    else:
        path.write_text("".join(f"{sentence}\n\n" for sentence in sentences), encoding="utf-8")
    return path


def fill_store(attempts: int, store: Path) -> list[str]:
    """The fixture, with so many attempts of each stage. Returns the ids of the first and the last model."""
    shutil.copytree(FIXTURE, store)
    for first in list(store.glob("*/*-1")):
        for attempt in range(2, attempts + 1):
            copy = shutil.copytree(first, first.with_name(f"{first.name[:-1]}{attempt}"))
            manifest = read_json(copy / "manifest.json")
            inputs = {stage: f"{source[:-1]}{attempt}" for stage, source in manifest["inputs"].items()}
            write_json(copy / "manifest.json", manifest | {"id": copy.name, "inputs": inputs})
    key = next(store.glob("train/*-1")).name[:-1]
    return [f"{key}1", f"{key}{attempts}"]


def cases(model: Path, folder: Path, store: Path) -> Iterator[Case]:
    def run(count: int, suffix: str, *options: str) -> list[object]:
        return ["run", "--corpus", corpus_file(count, suffix, folder), "--until", *options]

    def news(count: int) -> list[Path]:
        return news_files(count, folder)

    def text(count: int) -> str:
        return "\n".join(read_lines(NEWS["zh"])[:count])

    def on_store(command: str, ids: int = 0) -> Callable[[int], list[object]]:
        return lambda count: [command, *fill_store(count, store)[:ids]]

    yield "preview, CSV", "pairs", PAIRS, lambda n: ["preview", corpus_file(n, "csv", folder)]
    for kind in ("csv", "jsonl", "tmx", "xlsx", "parquet"):
        yield (
            f"run --until download, {kind}",
            "pairs",
            PAIRS,
            lambda n, kind=kind: run(n, kind, "download", "--no-prefect"),
        )
    yield "run --until encode", "pairs", PAIRS, lambda n: run(n, "parquet", "encode", "--no-prefect")
    yield "The same as a Prefect flow", "pairs", PAIRS, lambda n: run(n, "parquet", "encode")
    yield "translate", "sentences", SENTENCES, lambda n: ["translate", "--model", model, "--src", text(n)]
    for kind in ("md", "po"):
        command = ["translate", "--model", model, "--out", folder / f"out.{kind}"]
        yield (
            f"translate FILE, {kind}",
            "sentences",
            SENTENCES,
            lambda n, c=command, kind=kind: [*c, document(n, kind, folder)],
        )
    yield "evaluate", "sentences", SENTENCES, lambda n: ["evaluate", "--model", model, "--test", *news(n)]
    score = ["score", "--lang", "zh2en", "--hyp", folder / "news.en", "--ref"]
    yield "score", "sentences", (100, 2000, 20_000), lambda n: [*score, news(n)[1]]
    inspect = ["inspect", "--model", model, "--out", folder / "page.html", "--src"]
    yield "inspect", "characters", (5, 20, 200), lambda n: [*inspect, re.sub(r"\W", "", text(20))[:n]]
    for kind in ("onnx", "ctranslate2"):
        yield (
            f"export, {kind}",
            "model",
            (1,),
            lambda _, kind=kind: ["export", "--model", model, "--format", kind, "--out", store],
        )
    for command, ids in {"list": 0, "show": 1, "history": 0, "diff": 2, "verify": 0, "gc": 0, "promote": 1}.items():
        yield command, "runs stored", VERSIONS, on_store(command, ids)


def time_calls(label: str, call: Callable[[list[str]], object]) -> None:
    """Of a model that stays loaded."""
    sentences, counts, cells = read_lines(NEWS["zh"]), (1, 20, 200), []
    call(sentences[-1:])
    for count in counts:
        started = time.perf_counter()
        call(sentences[:count])
        cells.append(f"{1000 * (time.perf_counter() - started):,.0f} ms")
    print(f"| {label} | {'; '.join(map(str, counts))} sentences | {' | '.join(cells)} | |", flush=True)


def time_endpoints(model: Path) -> None:
    with running_server(model, beam=5) as port, httpx.Client(trust_env=False, timeout=None) as client:

        def post(path: str, sentences: list[str]) -> None:
            fields, text = {"source": "zh", "target": "en"}, "\n".join(sentences)
            as_file = {"data": fields, "files": {"file": ("news.txt", text.encode())}}
            request = as_file if path == "translate_file" else {"json": {"q": text, **fields}}
            client.post(f"http://127.0.0.1:{port}/{path}", **request).raise_for_status()

        for path in ("translate", "translate_file", "detect", "attention"):
            time_calls(f"POST /{path}", partial(post, path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True, help="a zh2en model")
    parser.add_argument("--only", default="", help="time only the rows whose labels match this pattern")
    args = parser.parse_args()
    model = find_model(args.model, "zh2en")
    WORK.mkdir(exist_ok=True)
    print("| Command | Sizes | Small | Usual | Large | Peak memory |\n|---|---|---|---|---|---|")
    with TemporaryDirectory(dir=WORK) as name:
        folder, store = Path(name), Path(name, "store")
        environment = os.environ | {"HANYING_ARTIFACTS": str(store), "PREFECT_HOME": str(folder / "prefect")}
        for label, unit, sizes, arguments in cases(model, folder, store):
            if re.search(args.only, label):
                timings = []
                for size in sizes:
                    timings.append(timed([sys.executable, "-m", "hanying", *arguments(size)], env=environment))
                    shutil.rmtree(store, ignore_errors=True)
                cells = [*(f"{timing.seconds:.1f} s" for timing in timings), "", ""][:3]
                counts = "; ".join(f"{size:,}" for size in sizes)
                print(f"| {label} | {counts} {unit} | {' | '.join(cells)} | {timings[-1].peak_gb:.2f} GB |", flush=True)
    if re.search(args.only, "Python"):
        time_calls("Python, translate_batch", Translator(model).translate_batch)
    if re.search(args.only, "POST"):
        time_endpoints(model)


if __name__ == "__main__":
    main()
