"""The page of `hanying history`."""

from datetime import datetime
from typing import Any

from hanying.pipeline.pages.render import render_page

MARGIN = 2  # percent of the chart's width


def history_page(history: dict[str, Any]) -> str:
    """`history` is as the command's JSON has it."""
    scored = [model for model in history["models"] if model["bleu"] is not None]
    times = {model["id"]: datetime.fromisoformat(model["created"]).timestamp() for model in scored}
    first, last = min(times.values(), default=0), max(times.values(), default=0)
    across = {
        one: round(MARGIN + (100 - 2 * MARGIN) * (time - first) / (last - first or 1), 2) for one, time in times.items()
    }
    in_use = [(across[model["id"]], model["bleu"]) for model in scored if model["status"] in ("current", "replaced")]
    return render_page("history.html", ["history.css"], **history, across=across, in_use=in_use)
