"""Translation speed, from raw text to text, beside Eole and CTranslate2 on a model of the same shape.

    python benchmarks/decoding.py --eole-model EOLE_RUN --model MODEL

Each peer is tried at several settings, and its best throughput and its best latency count. Eole's int8 is not among
them, because 0.6.4 raises an error on it. Without --eole-model, only Hanying's engines are measured.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch
from eole_runs import NATIVE_BF16
from peers import peer_environment

from hanying.model.shape import Shape
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer
from hanying.pipeline.sources.readers.text import read_lines
from hanying.pipeline.stages.export.stage import export_model
from hanying.pipeline.text.scoring import bleu
from hanying.pipeline.translate.engines.batches import cpu_workers
from hanying.pipeline.translate.translator import find_model

HERE = Path(__file__).resolve().parent
EXPORTS = {
    "ONNX": ("onnx", False),
    "CTranslate2 float32": ("ctranslate2", False),
    "CTranslate2 int8": ("ctranslate2", True),
}
FIGURES = ("per_second", "latency_ms")
RIVALS = {
    "Hanying PyTorch": "Eole",
    "Hanying PyTorch bf16": "Eole",
    "Hanying CTranslate2 float32": "Eole on CTranslate2 float32",
    "Hanying CTranslate2 int8": "Eole on CTranslate2 int8",
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True, help="a zh2en model")
    parser.add_argument("--eole-model", type=Path, help="a trained Eole model's folder")
    parser.add_argument("--data", type=Path, default=HERE.parents[1] / "shared" / "data")
    parser.add_argument("--sentences", type=int, default=1000, help="from the Tatoeba test set")
    parser.add_argument("--long-sentences", type=int, default=100, help="from NTREX")
    parser.add_argument("--singles", type=int, default=31, help="sentences to time one by one")
    parser.add_argument("--rounds", type=int, default=5, help="the median counts")
    parser.add_argument("--beams", type=int, nargs="+", default=[1, 5])
    parser.add_argument("--batches", type=int, nargs="+", default=[32, 64, 256], help="the peers' batch sizes to try")
    parser.add_argument("--only", default="", help="measure only the systems whose names match this pattern")
    return parser.parse_args()


def hanying_systems(bundle, work, only):
    folders = {"Hanying PyTorch": bundle}
    for name, (kind, int8) in EXPORTS.items():
        if re.search(only, f"Hanying {name}"):
            folders[f"Hanying {name}"] = work / name
            export_model(bundle, kind, int8, work / name)
    systems = {name: (sys.executable, "hanying", folder, [{}]) for name, folder in folders.items()}
    if NATIVE_BF16:
        systems["Hanying PyTorch bf16"] = (sys.executable, "hanying", bundle, [{"bf16": True}])
    return systems


def peer_systems(model, work, batches):
    python, cores, converted = peer_environment("eole") / "python", cpu_workers(), work / "eole-ctranslate2"
    convert = [python, "-m", "ctranslate2.converters.eole_ct2", "--model_path", model, "--output_dir", converted]
    subprocess.run(convert, check=True, capture_output=True)
    for pieces in model.glob("*.model"):
        shutil.copy(pieces, converted)
    precisions = ["fp32", "bf16"] if NATIVE_BF16 else ["fp32"]
    settings = [{"precision": one, "batch": size, "threads": cores} for one in precisions for size in batches]
    systems = {"Eole": (python, "eole", model, [*settings, {**settings[-1], "threads": 1}])}
    for precision in ("float32", "int8"):
        settings = [{"precision": precision, "batch": size, "workers": cores, "threads": 1} for size in batches]
        settings.append({**settings[-1], "workers": 1, "threads": cores})
        systems[f"Eole on CTranslate2 {precision}"] = (python, "ctranslate2", converted, settings)
    return systems


@contextmanager
def worker(python, kind, model, setting, beam):
    """A function that sends a job to a process. Settings that shared one would evict each other's compiled kernels."""
    command, pipe = [python, HERE / "decoding_worker.py"], subprocess.PIPE
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log) as process:

        def ask(**job):
            process.stdin.write(json.dumps(job).encode() + b"\n")
            process.stdin.flush()
            if answer := process.stdout.readline():
                return json.loads(answer)
            log.seek(0)
            sys.exit(log.read().decode(errors="replace"))

        ask(system=kind, model=str(model), setting=setting, beam=beam)
        yield ask


def measure(systems, beam, rounds, **job):
    """The systems take turns, so that a slow spell of the machine falls on them all."""
    with ExitStack() as stack:
        workers = [
            [stack.enter_context(worker(*system, setting, beam)) for setting in settings]
            for *system, settings in systems.values()
        ]
        by_round = [[[ask(**job) for ask in of_system] for of_system in workers] for _ in range(rounds)]
    by_system = zip(systems.items(), zip(*by_round, strict=True), strict=True)
    return {name: at_its_best(settings, results) for (name, (*_, settings)), results in by_system}


def at_its_best(settings, by_round):
    """Each round's figures, for the setting with the best median throughput and for that with the best latency."""
    by_setting = list(zip(*by_round, strict=True))
    speeds, latencies = ([[one[key] for one in rounds] for rounds in by_setting] for key in FIGURES)
    best = speeds.index(max(speeds, key=statistics.median))
    return {
        "per_second": speeds[best],
        "latency_ms": min(latencies, key=statistics.median),
        "translations": by_setting[best][0]["translations"],
        "setting": settings[best],
    }


def ratio(ours, theirs):
    by_round = [one / other for one, other in zip(ours, theirs, strict=True)]
    return f"{statistics.median(ours) / statistics.median(theirs):.2f}x ({min(by_round):.2f} to {max(by_round):.2f})"


def print_table(title, results, references):
    print(f"\n{title}\n\n| System | Sentences/s | One sentence, ms | Words out | BLEU | As PyTorch | Best setting |")
    print("|---" * 7 + "|")
    pytorch = results.get("Hanying PyTorch", {}).get("translations")
    for name, result in results.items():
        texts = result["translations"]
        same = f"{statistics.mean(map(str.__eq__, texts, pytorch)):.1%}" if pytorch and "Hanying" in name else ""
        setting = ", ".join(f"{key} {value}" for key, value in result["setting"].items())
        speed, latency = (statistics.median(result[key]) for key in FIGURES)
        print(
            f"| {name} | {speed:,.1f} | {latency:.1f} | {len(' '.join(texts).split()):,} "
            f"| {bleu(texts, [references], 'en'):.2f} | {same} | {setting} |"
        )
    print()
    for ours, theirs in RIVALS.items():
        if ours in results and theirs in results:
            speed, latency = (ratio(results[ours][key], results[theirs][key]) for key in FIGURES)
            print(f"{ours}: {speed} the throughput of {theirs}, and {latency} its latency", flush=True)


def cold_start(folder):
    started = time.perf_counter()
    command = [sys.executable, "-m", "hanying", "translate", "--model", folder, "--src", "我今天很忙。"]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


@torch.inference_mode()
def teaching_forward_ms():
    model = Transformer(Shape(4004, 4004, 2, 2, norm="post", max_length=64, share_embeddings=True)).eval()
    source, target = (Tokens.padded(torch.randint(4, 4004, (1, 12))) for _ in range(2))
    return 1000 * statistics.median(timeit.repeat(lambda: model(source, target), number=1, repeat=21))


def main():
    args = parse_arguments()
    sets = {
        "Tatoeba test": (args.sentences, "tatoeba/split/test.zh", "tatoeba/split/test.en"),
        "NTREX": (args.long_sentences, "ntrex/newstest2019-ref.zho-CN.txt", "ntrex/newstest2019-src.eng.txt"),
    }
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        systems = hanying_systems(find_model(args.model, "zh2en"), work, args.only)
        if args.eole_model:
            systems |= peer_systems(args.eole_model.resolve(), work, args.batches)
        systems = {name: system for name, system in systems.items() if re.search(args.only, name)}
        for title, (count, *files) in sets.items():
            sentences, references = (read_lines(args.data / file)[:count] for file in files)
            singles = args.singles if title != "NTREX" else 1 + args.singles // 4
            for beam in args.beams if count else ():
                results = measure(systems, beam, args.rounds, sentences=sentences, singles=singles)
                print_table(f"{title}, {len(sentences):,} sentences, beam {beam}", results, references)
        print()
        for name, (_, kind, folder, settings) in systems.items():
            if kind == "hanying" and settings == [{}]:
                print(f"{name}: cold start in {statistics.median(cold_start(folder) for _ in range(3)):.2f} s")
    print(f"A forward pass of the teaching shape on one sentence: {teaching_forward_ms():.1f} ms")


if __name__ == "__main__":
    main()
