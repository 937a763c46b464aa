"""The flow that takes a name back to an earlier model."""

from prefect import flow
from prefect.states import Completed, State

from hanying.flows.panels import show_history
from hanying.flows.reporting import reported
from hanying.flows.setup import Setup
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.history import models_of
from hanying.pipeline.graph.promotion import promote_by_hand


@flow(name="hanying-rollback", description="Undo the last promotion, or choose a model.", persist_result=False)
def rollback(*, model: str = "", setup: Setup) -> State:
    """Change the model that the name stands for. A running server follows within seconds.

    Args:
        model: The id of one of the name's models, as its history shows it. Blank undoes the last promotion.
        setup: Where the config and the store are.
    """

    def work() -> State:
        config, store = setup.as_written()
        chosen = store.find(model.strip()) if model.strip() else None
        if chosen and chosen not in models_of(store, config.name, config.lang):
            raise HanyingError(f"{chosen.id} is not a model of {config.name} ({config.lang}). Its history lists them.")
        current, replaced = promote_by_hand(store, config.name, config.lang, chosen)
        show_history(config, store)
        return Completed(message=f"{current.id} is promoted as {config.name}, in place of {replaced and replaced.id}.")

    return reported(work, progress_bars=False)
