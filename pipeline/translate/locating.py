"""From whatever names a model to a folder that Hanying can load."""

from pathlib import Path

from hanying.pipeline.store import Store
from hanying.pipeline.store.names import locate_model
from hanying.pipeline.text.languages import Direction
from hanying.pipeline.translate.marian.files import HUB, fetch_model, is_marian


def model_folder(store: Store, model: str | None, lang: Direction | None = None) -> Path:
    """As `locate_model`, but a Marian model is converted, once, to a bundle in the store's cache."""
    folder = fetch_model(model) if model and model.startswith(HUB) else locate_model(store, model, lang)
    if not is_marian(folder):
        return folder
    from hanying.pipeline.translate.marian.conversion import imported

    return imported(folder, model if model and model.startswith(HUB) else folder.name, store)
