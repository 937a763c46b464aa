from hanying.pipeline.system.files import read_json
from support.commands import real_data, run_json


def report(tmp_path, *arguments):
    stages = run_json(*arguments, "--until", "clean", store=tmp_path)["stages"]
    return read_json(tmp_path / stages["clean"]["path"] / "report.json")


def test_nearly_all_of_tatoeba_passes(tmp_path):
    tatoeba = report(tmp_path, "--corpus", real_data("tatoeba/cmn-eng.zip"))
    filtered = sum(count for rule, count in tatoeba["by_rule"].items() if rule not in ("duplicate", "leak"))
    assert tatoeba["read"] == 29_371
    assert filtered < 0.002 * tatoeba["read"]
    assert tatoeba["script"] == "simplified"
    assert 900 < tatoeba["splits"]["valid"] <= 1000
    assert 900 < tatoeba["splits"]["test"] <= 1000


def test_the_benchmark_split_keeps_its_sets_and_its_training_pairs(tmp_path):
    folder = real_data("tatoeba/split")
    roles = {"--corpus": "train", "--valid": "valid", "--test": "test"}
    splits = report(tmp_path, *(word for flag, stem in roles.items() for word in (flag, folder / f"{stem}.*")))[
        "splits"
    ]
    assert (splits["valid"], splits["test"]) == (1000, 1000)
    assert splits["train"] > 0.995 * 27_267
