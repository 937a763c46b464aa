"""The API's requests and answers, named as LibreTranslate names them."""

import json
from typing import Annotated, Literal

from pydantic import BaseModel, Field, InstanceOf, WithJsonSchema, field_validator
from starlette.datastructures import UploadFile

MAX_CHARACTERS = 20_000
MAX_TEXTS = 2_000
MAX_TERMS = 5_000
CODES = "zh, zh-Hans, zh-Hant, zt or en"


class DetectRequest(BaseModel):
    q: str = Field(description=f"The text, of at most {MAX_CHARACTERS:,} characters", examples=["今天天气很好。"])


class Languages(BaseModel):
    source: str = Field(description=f"{CODES}, or auto", examples=["zh"])
    target: str = Field(description=CODES, examples=["en"])
    glossary: dict[str, str] = Field(
        {}, max_length=MAX_TERMS, description="Terms and their translations, which come before the server's own"
    )

    @field_validator("glossary", mode="before")
    @classmethod
    def _as_json_in_a_form(cls, glossary: object) -> object:
        return json.loads(glossary) if isinstance(glossary, str) else glossary


class TranslateRequest(Languages):
    q: str | list[str] = Field(
        description=f"A text or up to {MAX_TEXTS:,} texts, of at most {MAX_CHARACTERS:,} characters in all",
        examples=["今天天气很好。"],
    )
    format: Literal["text", "html"] = Field("text", description="With html, the markup is kept")
    alternatives: int = Field(0, ge=0, le=10, description="How many other translations to offer as well")
    details: bool = Field(False, description="Whether to add each passage's origin, confidence and flags")


class FileRequest(Languages):
    file: Annotated[InstanceOf[UploadFile], WithJsonSchema({"type": "string", "format": "binary"})] = Field(
        description="Its name tells its format"
    )


class AttentionRequest(DetectRequest, Languages):
    sentence: int = Field(0, ge=0, description="Which of the text's sentences, from 0")


class Passage(BaseModel):
    place: str
    source: str
    text: str
    origin: Literal["model", "memory", "copied"]
    confidence: float = Field(description="From 0 to 1")
    flags: list[str]


class TranslatedFile(BaseModel):
    translatedFileUrl: str
    review: list[Passage] = Field(description="The passages to check first")


class Detection(BaseModel):
    language: str
    confidence: float = Field(description="From 0 to 100")


class Translation(BaseModel):
    """For a list of texts, each field is a list."""

    translatedText: str | list[str]
    detectedLanguage: Detection | list[Detection] | None = Field(None, description="Present if the source was auto")
    alternatives: list[str] | list[list[str]] | None = Field(None, description="Present if they were asked for")
    details: list[Passage] | list[list[Passage]] | None = Field(None, description="Present if they were asked for")


class LanguageEntry(BaseModel):
    code: str
    name: str
    targets: list[str]


class AttentionMap(BaseModel):
    queries: list[str] = Field(description="The translation's tokens")
    keys: list[str] = Field(description="The source's tokens")
    continuing: dict[str, list[int]] = Field(description="The places of the queries and keys that go on with a word")
    weights: list[list[list[list[float]]]] = Field(description="By layer, head, query and key")


class Attention(BaseModel):
    sentences: list[str]
    cross: AttentionMap | None = Field(description="Null if the text has no such sentence")


class Health(BaseModel):
    status: Literal["ok"]
    name: str | None = Field(description="The name whose promotions the server follows")
    models: dict[str, str] = Field(description="Each direction's model")
    waiting: int = Field(description="Requests accepted and not yet answered")


class Error(BaseModel):
    error: str
