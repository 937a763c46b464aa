"""What a reader must know about a score, in the same words in the terminal, the Prefect UI and the report."""

from typing import Any


def overlap_note(score: dict[str, Any]) -> str:
    if (overlap := score.get("overlap", 0)) is None:
        return "Overlap with training is unknown: the data of a model behind this one is not in the store."
    rest = f"; BLEU is {score['without_overlap']['bleu']:.1f} without it" if "without_overlap" in score else ""
    return f"The model, or one that it learned from, trained on {overlap:.1%} of this set{rest}." if overlap else ""
