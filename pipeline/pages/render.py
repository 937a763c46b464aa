"""Filling in the templates. Every value is escaped, and a page carries its own style and script."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hanying.pipeline import __version__
from hanying.pipeline.pages.charts import Axis
from hanying.pipeline.pages.words import chinese, worded, words
from hanying.pipeline.system.progress import format_duration

HERE = Path(__file__).parent
# A page's scripts are joined into one module, so each can use those before it.
ON_EVERY_PAGE = ("theme.css", "parts.css", "dom.js", "words.js", "switches.js")
ATTENTION = ("attention.css", "attention-map.js", "attention.js")

environment = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.globals.update(version=__version__, t=words, worded=worded, Axis=Axis, zip=zip)
environment.filters.update(
    thousands="{:,.0f}".format,
    signed="{:+,.0f}".format,
    tenths="{:.1f}".format,
    signed_tenths="{:+.1f}".format,
    percent="{:.1%}".format,
    duration=format_duration,
    through=lambda value, function: function(value),
)
environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}


def render_page(template: str, own_files: Sequence[str] = (), data: Any = None, **values: Any) -> str:
    """The page's security policy names its script by digest, so the browser runs no other."""
    style, script = (
        "\n".join(
            (HERE / "static" / name).read_text("utf-8") for name in (*ON_EVERY_PAGE, *own_files) if name.endswith(kind)
        )
        for kind in (".css", ".js")
    )
    return environment.get_template(template).render(
        style=style,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        script_words={english: text for english, text in chinese().items() if f'"{english}"' in script},
        data=data,
        **values,
    )


def write_page(path: Path, page: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(page.encode(errors="backslashreplace"))
