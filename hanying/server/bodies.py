"""Reading a request's fields from JSON, a form or the query string, and refusing one that is too large."""

import json
from collections.abc import AsyncGenerator, Iterable
from typing import Any
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from pydantic import BaseModel, ValidationError
from starlette.formparsers import MultiPartException, MultiPartParser

from hanying.server.schema import MAX_CHARACTERS, MAX_TEXTS

MAX_BYTES, MAX_FILE_BYTES = 1_000_000, 20_000_000
JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"


class BodyTooLargeError(Exception):
    """Raised while the client may still be sending. Its argument is the limit."""


def documented(schema: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI description of what `read_fields` accepts."""
    kinds = (MULTIPART,) if "file" in schema.model_fields else (JSON, FORM, MULTIPART)
    content = {kind: {"schema": schema.model_json_schema()} for kind in kinds}
    return {"requestBody": {"required": True, "content": content}}


async def read_fields[Fields: BaseModel](request: Request, schema: type[Fields]) -> Fields:
    try:
        fields = await _parse(request, has_file="file" in schema.model_fields)
        _check_size(fields.get("q"))
        json.dumps(fields.get("glossary"), ensure_ascii=False, default=str).encode()
        return schema.model_validate({name: value for name, value in fields.items() if value != "" or name == "q"})
    except ValidationError as error:
        first = error.errors()[0]
        name = first["loc"][0]
        problem = f"missing {name} parameter" if first["type"] == "missing" else f"{name}: {first['msg']}"
    except UnicodeError:
        problem = "the text is not valid UTF-8"
    except (ValueError, RecursionError, MultiPartException) as error:
        problem = f"the body cannot be read: {error}"
    raise HTTPException(400, f"Invalid request: {problem}")


async def _parse(request: Request, has_file: bool) -> dict[str, Any]:
    kind = request.headers.get("content-type", "").lower()
    if kind.startswith(MULTIPART):
        chunks = _chunks(request, MAX_FILE_BYTES if has_file else MAX_BYTES)
        return _as_fields((await MultiPartParser(request.headers, chunks, max_files=has_file).parse()).multi_items())
    body = b"".join([chunk async for chunk in _chunks(request, MAX_BYTES)])
    # `curl -d` calls any body a form. It also leaves Chinese unescaped, which Starlette's parser takes for Latin-1.
    if not kind.startswith(JSON) and not body.startswith(b"{"):
        form = (request.scope["query_string"] + b"&" + body).decode()
        return _as_fields(parse_qsl(form, keep_blank_values=True, errors="strict"))
    if not isinstance(fields := json.loads(body), dict):
        raise ValueError("it is not a JSON object")
    return {name: value for name, value in fields.items() if value is not None}


async def _chunks(request: Request, most_bytes: int) -> AsyncGenerator[bytes]:
    """Stops as soon as the body is known to be too large, whether or not it declares its length."""
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise BodyTooLargeError(most_bytes)
    size = 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > most_bytes:
            raise BodyTooLargeError(most_bytes)
        yield chunk


def _as_fields(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A form gives a list by repeating its name."""
    grouped: dict[str, list[Any]] = {}
    for name, value in pairs:
        grouped.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in grouped.items()}


def _check_size(q: object) -> None:
    texts = q if isinstance(q, list) else [q]
    if len(texts) > MAX_TEXTS:
        raise HTTPException(413, f"Invalid request: {len(texts):,} texts exceed the limit of {MAX_TEXTS:,}")
    whole = "".join(text for text in texts if isinstance(text, str))
    if len(whole) > MAX_CHARACTERS:
        raise HTTPException(413, f"Invalid request: {len(whole):,} characters exceed the limit of {MAX_CHARACTERS:,}")
    whole.encode()  # JSON can carry half a surrogate pair, which no answer could
