"""The typed fields of a stage's form in the UI, derived from the graph and the config's schema."""

import json
from functools import reduce
from operator import or_
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, create_model, model_serializer
from pydantic_core import to_jsonable_python

from hanying.pipeline.config.mistakes import all_settings
from hanying.pipeline.config.section import Section
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.declaration import Stage
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import own_versions
from hanying.pipeline.store.names import find_version


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid")  # else a mistyped name is silently dropped

    @model_serializer
    def filled_in(self) -> dict[str, Any]:
        return to_jsonable_python({name: value for name, value in self if value not in (None, "", ())})


def settings_form(stage: Stage) -> type[Form]:
    """One blank field for each of the stage's plain settings, under its dotted name."""
    fields: dict[str, Any] = {}
    for name, setting in all_settings():
        in_a_list = name.startswith("data.")
        is_given = name in stage.sections or name.partition(".")[0] in stage.sections
        if is_given and not in_a_list and not isinstance(setting.default, Section):
            kind: Any = _as_input(setting.annotation)
            fields[name] = (
                Annotated[kind, *setting.metadata] if setting.metadata else kind,
                # No default in the schema, so that the UI leaves it blank and the config's value holds.
                Field(default_factory=lambda: None, title=name, description=setting.description),
            )
    return create_model(f"{stage.name.title()}Settings", __base__=Form, **fields)


def inputs_form(stage: Stage) -> type[Form]:
    fields: dict[str, Any] = {
        slot: (str, Field("", title=slot, description=f"The id of a {kind} version, as `hanying list` shows it."))
        for slot, kind in stage.reads.items()
    }
    return create_model(f"{stage.name.title()}Inputs", __base__=Form, **fields)


def as_overrides(settings: Form) -> list[str]:
    return [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.filled_in().items()]


def chosen_inputs(store: Store, needs: dict[str, str], inputs: Form) -> dict[str, Artifact]:
    """The versions picked in the form, and those that they were built from, by stage."""
    picked = {needs[slot]: find_version(store, reference.strip()) for slot, reference in inputs.filled_in().items()}
    for stage, version in picked.items():
        if version.stage != stage:
            raise HanyingError(f"The {stage} input needs a {stage} version, and {version.id} is from {version.stage}.")
    chosen = {stage: source for version in picked.values() for stage, source in own_versions(version).items()}
    chosen |= picked
    encode, vocab = chosen.get("encode"), chosen.get("vocab")
    if encode and vocab and encode.manifest.reads["vocab"] != vocab.digest("."):
        raise HanyingError(f"{encode.id} was encoded with another vocabulary. Leave one of the two inputs blank.")
    return chosen


def _as_input(kind: Any) -> Any:
    if kind is bool:
        return Literal[True, False]  # a list to choose from, since a blank switch looks like one that is off
    if get_origin(kind) in (Union, UnionType):
        return reduce(or_, (option for option in get_args(kind) if option is not NoneType))
    return kind
