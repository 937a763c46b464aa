"""A page's own words. They are in English, and carry their Chinese from zh.json for the browser to switch to."""

import json
from functools import cache
from pathlib import Path

from markupsafe import Markup


@cache
def chinese() -> dict[str, str]:
    return json.loads(Path(__file__).with_name("zh.json").read_bytes())


def words(english: str, tag: str = "span", /, **values: object) -> Markup:
    """An element with this text."""
    texts = (text.format_map(values) for text in (chinese()[english], english))
    return Markup('<{0} data-zh="{1}">{2}</{0}>').format(tag, *texts)


def worded(attribute: str, english: str, /, **values: object) -> Markup:
    """An attribute with this text."""
    texts = (text.format_map(values) for text in (chinese()[english], english))
    return Markup('data-zh-{0}="{1}" {0}="{2}"').format(attribute, *texts)
