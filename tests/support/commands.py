"""Running Hanying as a user does, and finding the real corpora."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def hanying(*args, store=None, stdin=None, check=True, cwd=None, env=None):
    env = {**os.environ, **({"HANYING_ARTIFACTS": str(store)} if store else {}), **(env or {})}
    command = [sys.executable, "-m", "hanying", *map(str, args)]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", env=env, cwd=cwd, check=False)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def as_flags(settings):
    return [word for setting in settings for word in ("--set", setting)]


def run_json(*args, store, settings=()):
    return json.loads(hanying("run", *args, *as_flags(settings), "--no-prefect", "--json", store=store).stdout)


def real_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs the real corpus ../shared/data/{name}")
    return path


def needs_program(name):
    if not shutil.which(name) and not os.environ.get("CI"):
        pytest.skip(f"needs {name}")
