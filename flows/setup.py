"""The parameter that every flow starts from: where its config and its store are."""

import argparse
import re
from contextlib import chdir, nullcontext
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from hanying.pipeline.config import Config
from hanying.pipeline.config.credentials import URL, withhold_credentials
from hanying.pipeline.config.load import RECIPES, load_config, locate_config
from hanying.pipeline.graph.fine_tuning import inherit_from_parent
from hanying.pipeline.graph.naming import settle_name
from hanying.pipeline.store import Store


class Setup(BaseModel):
    """What `hanying up` or `hanying deploy` was given. It seldom needs changing."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    config: str = ""
    """The YAML file, which every run reads anew, or a shipped recipe's name."""
    store: str
    """The artifact store."""
    folder: str
    """What relative paths in this form resolve against."""
    corpus: list[str] = []
    """As --corpus."""
    valid: list[str] = []
    """As --valid."""
    test: list[str] = []
    """As --test."""
    overrides: list[str] = []
    """As --set."""
    snapshot: str = ""
    """Leave it empty. A run fills it in for its stages, so that editing the config does not change a run under way."""

    @classmethod
    def from_arguments(cls, args: argparse.Namespace) -> Self:
        """Prefect keeps and shows parameters, so a URL's secrets stay in the environment."""
        file = locate_config(args.config) if args.config else None
        return cls(
            config=str(file) if file and file.parent != RECIPES else args.config or "",
            store=str(Store.default().root),
            folder=str(Path.cwd()),
            corpus=list(map(_whole_address, args.corpus)),
            valid=list(map(_whole_address, args.valid)),
            test=list(map(_whole_address, args.test)),
            overrides=list(map(_addresses_in, [f"lang={args.lang}", *args.set] if args.lang else args.set)),
        )

    def load(self) -> tuple[Config, Store]:
        store = Store(Path(self.folder) / self.store)
        # A worker starts each flow in a temporary folder. One on another machine may not have this folder.
        with chdir(self.folder) if Path(self.folder).is_dir() else nullcontext():
            if self.snapshot:
                config = Config.model_validate_json(self.snapshot)
            else:
                config = load_config(self.config or None, self.corpus, self.valid, self.test, None, self.overrides)
            return inherit_from_parent(settle_name(config, store), store), store

    def frozen_as(self, config: Config) -> Self:
        return self.model_copy(update={"snapshot": config.model_dump_json(exclude_unset=True)})

    def overridden(self, overrides: list[str]) -> Self:
        if not overrides:
            return self
        return self.model_copy(update={"overrides": [*self.overrides, *overrides], "snapshot": ""})


def _whole_address(path: str) -> str:
    return withhold_credentials(path) if re.match(URL, path) else path


def _addresses_in(text: str) -> str:
    return re.sub(URL, lambda url: withhold_credentials(url[0]), text)
