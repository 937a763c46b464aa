"""The parameter that every flow starts from: where its config and its store are."""

import argparse
import re
from contextlib import AbstractContextManager, chdir, nullcontext
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from hanying.pipeline.config import Config
from hanying.pipeline.config.credentials import URL, withhold_credentials
from hanying.pipeline.config.load import RECIPES, load_config, locate_config
from hanying.pipeline.graph.directions import one_for_each_direction
from hanying.pipeline.graph.naming import settle_name
from hanying.pipeline.graph.other_models import pinned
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
    monolingual: list[str] = []
    """As --monolingual."""
    overrides: list[str] = []
    """As --set."""
    direction: str = ""
    """Of a config for both directions, the one that this deployment trains."""
    snapshot: str = ""
    """Leave it empty. A run fills it in for its stages, so that editing the config does not change a run under way."""

    @classmethod
    def from_arguments(cls, args: argparse.Namespace) -> Self:
        """Prefect keeps and shows parameters, so a URL's secrets stay in the environment."""
        file = locate_config(args.config) if args.config else None
        direction = ["both_directions=false", f"lang={args.lang}"] if args.lang else []
        return cls(
            config=str(file) if file and file.parent != RECIPES else args.config or "",
            store=str(Store.default().root),
            folder=str(Path.cwd()),
            corpus=list(map(_whole_address, args.corpus)),
            valid=list(map(_whole_address, args.valid)),
            test=list(map(_whole_address, args.test)),
            monolingual=list(map(_whole_address, args.monolingual)),
            overrides=list(map(_addresses_in, [*direction, *args.set])),
        )

    def load(self) -> tuple[Config, Store]:
        config, store = self.as_written()
        configs = one_for_each_direction(config, store)
        with self._in_its_folder():
            return pinned(next(one for one in configs if one.lang == config.lang), store), store

    def as_written(self) -> tuple[Config, Store]:
        """Without looking for the models or the text that it names."""
        store = Store(Path(self.folder) / self.store)
        with self._in_its_folder():
            if self.snapshot:
                config = Config.model_validate_json(self.snapshot)
            else:
                config = load_config(
                    self.config or None, self.corpus, self.valid, self.test, None, self.overrides, self.monolingual
                )
            config = settle_name(config, store)
        return config.model_copy(update={"lang": self.direction}) if self.direction else config, store

    def _in_its_folder(self) -> AbstractContextManager[None]:
        """A worker starts each flow in a temporary folder. One on another machine may not have this folder."""
        return chdir(self.folder) if Path(self.folder).is_dir() else nullcontext()

    def frozen_as(self, config: Config) -> Self:
        return self.model_copy(update={"snapshot": config.model_dump_json(exclude_unset=True), "direction": ""})

    def overridden(self, overrides: list[str]) -> Self:
        if not overrides:
            return self
        return self.model_copy(update={"overrides": [*self.overrides, *overrides], "snapshot": ""})


def _whole_address(path: str) -> str:
    return withhold_credentials(path) if re.match(URL, path) else path


def _addresses_in(text: str) -> str:
    return re.sub(URL, lambda url: withhold_credentials(url[0]), text)
