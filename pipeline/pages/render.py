"""Filling in the templates. Every value is escaped, and a page carries its own style and script."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hanying.pipeline import __version__
from hanying.pipeline.system.progress import format_duration
from hanying.pipeline.text.languages import LANGUAGE_NAMES

HERE = Path(__file__).parent

environment = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.globals.update(version=__version__, language_names=LANGUAGE_NAMES)
environment.filters.update(
    thousands="{:,.0f}".format,
    tenths="{:.1f}".format,
    percent="{:.1%}".format,
    duration=format_duration,
)
environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(template: str, **values: Any) -> str:
    return environment.get_template(template).render(values)


def render_page(template: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """The page's security policy names its script by digest, so the browser runs no other."""
    script = "\n".join(map(_static, scripts))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return render(template, style=_static("style.css"), script=script, script_digest=digest, **values)


def _static(name: str) -> str:
    return (HERE / "static" / name).read_text(encoding="utf-8")
