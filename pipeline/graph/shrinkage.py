"""Noticing that a corpus has lost much of itself since its name's current model was trained."""

from hanying.pipeline.config import Config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import lineage, own_versions
from hanying.pipeline.store.names import promoted


def shrinkage(config: Config, clean: Artifact | None, current: Artifact) -> str | None:
    """The counts in words, if too much is gone. Data for fine-tuning the current model may well be smaller."""
    before = own_versions(current).get("clean")
    if clean is None or before is None or current in lineage(clean):
        return None
    old, new = before.manifest.figures, clean.manifest.figures
    if new["train"] >= (1 - config.schedule.max_corpus_loss) * old["train"]:
        return None
    gained = {rule: count - old["by_rule"].get(rule, 0) for rule, count in new["by_rule"].items()}
    rule = max(gained, key=gained.__getitem__, default="")
    more = f"; {gained[rule]:,} more were rejected as {rule}" if gained.get(rule, 0) > 0 else ""
    return (
        f"the corpus has shrunk to {new['train']:,} training pairs, from the {old['train']:,} of {current.id} "
        f"({new['read']:,} were read, against {old['read']:,}{more})"
    )


def refuse_shrunken(store: Store, config: Config, clean: Artifact) -> None:
    """For a run that nobody watches, which should fail before it spends the night on what is left."""
    if (current := promoted(store, config.name, config.lang)) and (loss := shrinkage(config, clean, current)):
        raise HanyingError(
            f"{config.name} stays as it is: {loss}. Restore the corpus. "
            "If it was meant to shrink, run once with schedule.max_corpus_loss=1."
        )
