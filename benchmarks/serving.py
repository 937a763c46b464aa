"""The server's throughput under concurrent clients on loopback, beside the Translator's on the same sentences.

python benchmarks/serving.py --model MODEL --sentences FILE [--clients 32] [--seconds 60] [--beam 5]

Each client has sentences of its own, sends one a request, and checks every answer against the Translator's. The clients
run on the same cores as the server, so their work counts against it.
"""

import argparse
import asyncio
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

from hanying import Translator

REQUEST_HEAD = "POST /translate HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"


@dataclass
class Tally:
    latencies: list[float] = field(default_factory=list)
    wrong: int = 0
    failed: int = 0


@contextmanager
def running_server(model: Path, beam: int) -> Iterator[int]:
    command = [sys.executable, "-m", "hanying", "serve", "--model", str(model), "--beam", str(beam), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server, ThreadPoolExecutor(1) as log:
        try:
            for line in server.stderr:
                if found := re.search(r"http://127\.0\.0\.1:(\d+)", line):
                    log.submit(sys.stderr.writelines, server.stderr)
                    yield int(found[1])
                    return
                sys.stderr.write(line)
            sys.exit("The server did not start.")
        finally:
            server.terminate()


async def client(port: int, languages: dict[str, str], cases: list[tuple[str, str]], deadline: float) -> Tally:
    """Speaks HTTP over one bare connection, since a client library would take as much CPU as the server's does."""
    tally = Tally()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for sentence, expected in cycle(cases):
        if (started := time.perf_counter()) > deadline:
            break
        body = json.dumps({"q": sentence, **languages})
        writer.write(f"{REQUEST_HEAD}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        async with asyncio.timeout(30):  # a request that hangs, or a lost connection, ends the benchmark
            head = await reader.readuntil(b"\r\n\r\n")
            answer = json.loads(await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1])))
        if head.startswith(b"HTTP/1.1 200"):
            tally.wrong += answer["translatedText"] != expected
            tally.latencies.append(time.perf_counter() - started)
        else:
            tally.failed += 1
            print(answer["error"], file=sys.stderr)
    writer.close()
    return tally


async def load(
    port: int, languages: dict[str, str], shares: list[list[tuple[str, str]]], seconds: float
) -> list[Tally]:
    deadline = time.perf_counter() + seconds
    return await asyncio.gather(*(client(port, languages, share, deadline) for share in shares))


def batch_throughput(translator: Translator, sentences: list[str], repeats: int) -> tuple[list[str], float]:
    """The translations, and the sentences a second of the fastest pass."""
    translator.translate_batch(sentences[:32])
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        translations = translator.translate_batch(sentences)
        seconds.append(time.perf_counter() - started)
    return translations, len(sentences) / min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", help="a name, an id, a bundle folder or an export folder")
    parser.add_argument("--sentences", type=Path, required=True, help="a UTF-8 file of source sentences, one a line")
    parser.add_argument("--limit", type=int, default=1000, help="how many of them to use")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--beam", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3, help="passes of the batch measurement")
    args = parser.parse_args()

    lines = map(str.strip, args.sentences.read_text(encoding="utf-8-sig").split("\n"))
    sentences = list(dict.fromkeys(filter(None, lines)))[: args.limit]  # the Translator does a repeat only once
    if len(sentences) < args.clients:
        parser.error("there must be a sentence for each client")
    translator = Translator(args.model, beam=args.beam)
    expected, batch_rate = batch_throughput(translator, sentences, args.repeats)
    cases = list(zip(sentences, expected, strict=True))
    languages = {"source": translator.source, "target": translator.target}
    shares = [cases[index :: args.clients] for index in range(args.clients)]

    with running_server(translator.folder, args.beam) as port:
        started = time.perf_counter()
        tallies = asyncio.run(load(port, languages, shares, args.seconds))
        seconds = time.perf_counter() - started

    latencies = [latency for tally in tallies for latency in tally.latencies]
    percentiles = statistics.quantiles(latencies, n=100)
    result = {
        "engine": translator.engine.name,
        "beam": args.beam,
        "clients": args.clients,
        "seconds": round(seconds, 1),
        "answered": len(latencies),
        "wrong": sum(tally.wrong for tally in tallies),
        "failed": sum(tally.failed for tally in tallies),
        "batch_sentences_per_second": round(batch_rate, 1),
        "server_sentences_per_second": round(len(latencies) / seconds, 1),
        "share_of_batch": round(len(latencies) / seconds / batch_rate, 2),
        "median_ms": round(1000 * percentiles[49]),
        "p99_ms": round(1000 * percentiles[98]),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
