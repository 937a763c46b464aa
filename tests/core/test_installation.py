"""Hanying installed away from its checkout, with dependencies borrowed from this environment: nothing is fetched."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from support.commands import ROOT, as_flags
from support.toy import TINY

pytestmark = pytest.mark.skipif(os.name == "nt" or not (ROOT / ".git").exists(), reason="needs a POSIX git checkout")


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def copy_of_the_working_tree(folder):
    for name in call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    return folder


def wheel_from_the_sdist(source):
    call(sys.executable, "-m", "build", "--no-isolation", source)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "."],
    ):
        call("git", *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize(("package", "flags"), [(wheel_from_the_sdist, []), (git_url, ["--no-prefect"])])
def test_an_installed_hanying_runs_beside_the_users_own_model_py(tmp_path, package, flags):
    home, work = tmp_path / "environment", tmp_path / "work"
    venv.create(home, symlinks=True)
    (libraries,) = home.glob("lib/*/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))  # its own .pth files are not followed
    install = ["-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    call(home / "bin/python", *install, package(copy_of_the_working_tree(tmp_path / "source")), cwd=tmp_path)
    shutil.rmtree(tmp_path / "source")
    work.mkdir()
    for name in ("model", "pipeline", "flows", "configs"):
        (work / f"{name}.py").write_text("raise SystemExit('the user\\'s own file was imported')")

    assert call(home / "bin/python", "-c", "import hanying; print(hanying.__file__)", cwd=work).startswith(str(home))
    settings = as_flags([*TINY, "train.max_steps=3", "clean.hold_out.max_pairs=5"])
    environment = {name: value for name, value in os.environ.items() if name != "HANYING_ARTIFACTS"}
    result = json.loads(call(home / "bin/hanying", "run", *settings, *flags, "--json", cwd=work, env=environment))
    assert result["stages"]["evaluate"]["path"].startswith(str(work / "artifacts"))


def test_the_source_calls_nothing_private_in_torch():
    sources = [path for folder in ("model", "pipeline", "flows", "hanying") for path in (ROOT / folder).rglob("*.py")]
    private = re.compile(r"\btorch(?:\.\w+)*\.(?:_[a-z]\w*|ops\b)")
    assert len(sources) > 100
    assert [found for path in sources for found in private.findall(path.read_text(encoding="utf-8"))] == []
