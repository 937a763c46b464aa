"""Adding a stage takes one declaration and one folder. It is done here, to a copy of the package."""

import json
import shutil
import subprocess
import sys

from support.commands import ROOT, as_flags, hanying
from support.toy import TINY

DECLARATION = """
        Stage(
            "coverage",
            "Count the pieces of the vocabulary for each training pair.",
            revision=1,
            slots={"corpus": Slot("clean", ("train",)), "pieces": Slot("vocab", (".",))},
        ),
        Stage(
            "encode",
"""
FUNCTION = """
def coverage(corpus, pieces, out):
    (out / "read.txt").write_text(f"{corpus.stage} {pieces.stage}")
    return {}
"""
FORM = """
from hanying.flows.stages import coverage
print(*coverage.parameters.definitions["CoverageInputs"]["properties"])
"""


def test_a_stage_with_two_inputs_is_run_cached_planned_deployed_and_collected(toy_store, toy_corpus, tmp_path):
    package = shutil.copytree(ROOT / "hanying", tmp_path / "hanying", ignore=shutil.ignore_patterns("__pycache__"))
    graph = package / "pipeline/graph/declaration.py"
    graph.write_text(
        graph.read_text("utf-8").replace('\n        Stage(\n            "encode",\n', DECLARATION), "utf-8"
    )
    (package / "pipeline/stages/coverage").mkdir()
    (package / "pipeline/stages/coverage/stage.py").write_text(FUNCTION, "utf-8")

    def command(*arguments):
        return hanying(*arguments, store=toy_store.root, cwd=tmp_path).stdout

    run = ["run", "--corpus", toy_corpus, *as_flags(TINY), "--no-prefect"]
    assert "coverage   would run: it has never been built" in command(*run, "--dry-run")
    for expected in (["coverage"], []):
        stages = json.loads(command(*run, "--json"))["stages"]
        assert [name for name, stage in stages.items() if not stage["cached"]] == expected
    [version] = toy_store.versions("coverage")
    assert (version.path / "read.txt").read_text("utf-8") == "clean vocab"
    assert {slot: one.id for slot, one in version.inputs.items()} == {
        "corpus": stages["clean"]["id"],
        "pieces": stages["vocab"]["id"],
    }
    assert version.id in command("list") and "All 7 versions" in command("verify")
    assert version.id in command("gc", "--keep", 0)
    assert subprocess.check_output([sys.executable, "-c", FORM], cwd=tmp_path, text=True) == "corpus pieces\n"
