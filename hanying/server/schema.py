"""The API's requests and answers, named as LibreTranslate names them."""

from typing import Literal

from pydantic import BaseModel, Field

MAX_CHARACTERS = 20_000
MAX_TEXTS = 2_000


class DetectRequest(BaseModel):
    q: str = Field(description=f"The text, of at most {MAX_CHARACTERS:,} characters", examples=["今天天气很好。"])


class TranslateRequest(BaseModel):
    q: str | list[str] = Field(
        description=f"A text or up to {MAX_TEXTS:,} texts, of at most {MAX_CHARACTERS:,} characters in all",
        examples=["今天天气很好。"],
    )
    source: str = Field(description="zh, zh-Hans, en or auto", examples=["zh"])
    target: str = Field(description="zh, zh-Hans or en", examples=["en"])
    format: Literal["text", "html"] = Field("text", description="With html, only the text between tags is translated")
    alternatives: int = Field(0, ge=0, le=10, description="How many other translations to offer as well")


class AttentionRequest(DetectRequest):
    source: str = Field(description="zh, zh-Hans or en", examples=["zh"])
    target: str = Field(description="zh, zh-Hans or en", examples=["en"])
    sentence: int = Field(0, ge=0, description="Which of the text's sentences, from 0")


class Detection(BaseModel):
    language: str
    confidence: float = Field(description="From 0 to 100")


class Translation(BaseModel):
    """For a list of texts, each field is a list."""

    translatedText: str | list[str]
    detectedLanguage: Detection | list[Detection] | None = Field(None, description="Present if the source was auto")
    alternatives: list[str] | list[list[str]] | None = Field(None, description="Present if they were asked for")


class LanguageEntry(BaseModel):
    code: str
    name: str
    targets: list[str]


class AttentionMap(BaseModel):
    queries: list[str] = Field(description="The translation's tokens")
    keys: list[str] = Field(description="The source's tokens")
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
