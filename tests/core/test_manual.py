"""The manual tells the truth: its settings are the schema's, its links lead somewhere, and its commands run."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args, get_origin

import pytest

from hanying.pipeline.config.load import load_config
from hanying.pipeline.config.mistakes import all_settings
from hanying.pipeline.config.section import Section, is_run_time_only
from support.commands import ROOT, as_flags
from support.toy import TINY, toy_pairs, write_corpus

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
TABLE_HEAD = "| Setting | Default | Meaning |\n|---|---|---|\n"


def settings_table():
    rows = []
    for name, field in all_settings():
        if isinstance(field.default, Section) or re.match(r"data\.(valid|test|monolingual)\.", name):
            continue
        default = "" if field.is_required() or field.default in (None, ()) else json.dumps(field.default).strip('"')
        meaning = " ".join(field.description.split())
        if get_origin(field.annotation) is Literal:
            meaning += f" One of {', '.join(f'`{choice}`' for choice in get_args(field.annotation))}."
        rows.append(f"| `{name}`{' †' * is_run_time_only(field)} | {default and f'`{default}`'} | {meaning} |\n")
    return "".join(rows)


def test_the_settings_table_is_the_schema():
    page = ROOT / "docs" / "configuration.md"
    prose, _, table = page.read_text(encoding="utf-8").partition(TABLE_HEAD)
    if os.environ.get("HANYING_REWRITE_DOCS"):
        page.write_text(prose + TABLE_HEAD + settings_table(), encoding="utf-8")
    assert table == settings_table(), "run this test with HANYING_REWRITE_DOCS=1"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("page", ["tutorial", "model"])
def test_a_chinese_page_has_the_commands_and_the_names_of_the_english_one(page):
    def code_in(name):
        text = (ROOT / "docs" / name).read_text(encoding="utf-8")
        return re.findall(r"(?s)```.*?```", text), set(re.findall(r"`[^`\n]+`", text))

    assert code_in(f"{page}.zh.md") == code_in(f"{page}.md")


def test_every_command_in_the_manual_has_real_options_and_settings():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    commands = [shlex.split(line, comments=True) for line in re.findall(r"(?m)^hanying [^<\n]*", text)]
    assert len(commands) > 50
    for _, name, *arguments in commands:
        parser = argparse.ArgumentParser(exit_on_error=False)
        import_module(f"hanying.commands.{name}").add_arguments(parser)
        load_config(overrides=getattr(parser.parse_args(arguments), "set", []))


@pytest.mark.skipif(os.name == "nt", reason="the manual's commands are for a POSIX shell")
def test_the_commands_of_the_readme_and_the_tutorial_run(toy_store, tmp_path):
    """Ten minutes of training are swapped for the toy model, which the store holds already."""
    write_corpus(tmp_path / "corpus.tsv", toy_pairs())
    (tmp_path / "chinese.txt").write_text("他们需要新椅子。\n", encoding="utf-8")
    text = "".join(
        (ROOT / page).read_text(encoding="utf-8") for page in ("docs/tutorial.md", "README.md", "README.zh.md")
    )
    # The nightly example needs a server, which tests/flows starts.
    commands = list(dict.fromkeys(re.findall(r"^hanying (?!.* memory).*", text, re.MULTILINE)))
    script = "\n".join(commands).replace("--set train.max_minutes=10", " ".join(as_flags(TINY)))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "HANYING_ARTIFACTS": str(toy_store.root)}
    done = subprocess.run(["sh", "-exc", script], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("I like red books.") >= 2
    assert (tmp_path / "english.txt").read_text(encoding="utf-8") == "They need new chairs.\n"
