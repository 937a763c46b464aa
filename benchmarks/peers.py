"""Each peer in an environment of its own, installed from PyPI on first use."""

import os
import subprocess
from pathlib import Path

WORK = Path(__file__).resolve().parent / "work"
REQUIREMENTS = {
    "eole": ["torch==2.13.0", "eole==0.6.4", "aiohttp", "ctranslate2==4.9.5"],
    "opusfilter": ["opusfilter[eflomal,jieba]==3.3.1"],
}
# Eole's tokeniser has no newer wheel, and OpusFilter's jobs fail on 3.14.
PYTHON = os.environ.get("PEER_PYTHON", "python3.12")

# Peers inherit these: no hub, no telemetry.
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")


def peer_environment(name: str) -> Path:
    """The folder of the peer's programs."""
    folder = WORK / "peers" / name
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    if not (folder / "installed").exists():
        subprocess.run([PYTHON, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([programs / "python", "-m", "pip", "install", "--quiet", *REQUIREMENTS[name]], check=True)
        (folder / "installed").touch()
    return programs
