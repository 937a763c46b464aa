"""The routes, and the work that goes on behind them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, HTTPException, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.routing import APIRoute
from pydantic_core import to_json

from hanying import __version__
from hanying.pipeline.pages.render import ATTENTION, render_page
from hanying.pipeline.text.languages import direction_from, source_and_target
from hanying.pipeline.translate.documents.formats import SUFFIXES
from hanying.server import schema
from hanying.server.bodies import documented, read_fields
from hanying.server.guard import HostGuard
from hanying.server.languages import NAMES, detect, language_of
from hanying.server.models import ServedModels, model_id
from hanying.server.refusals import REFUSALS, answer_errors_as_json
from hanying.server.service import Service

SECONDS_BETWEEN_LOOKS = 1.0  # for a newly promoted model
PAGE_FILES = [
    *ATTENTION,
    "translate.css",
    *(f"{name}.js" for name in ("requests", "draft", "glossary", "sentences", "files", "translate")),
]


class DirectRoute(APIRoute):
    """Calls its endpoint with the request alone. FastAPI's injection and checking would double a request's cost."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            try:
                answer = await self.endpoint(request)
            except asyncio.CancelledError:  # the client has left, or the server is stopping
                return JSONResponse({"error": "The server is stopping."}, 503)
            if isinstance(answer, Response):
                return answer
            return Response(to_json(answer), media_type="application/json")

        return handle


routes = APIRouter(route_class=DirectRoute)


def create_app(models: ServedModels, host_names: Collection[str] | None) -> FastAPI:
    """With `host_names`, requests for or from any other name are refused."""
    # FastAPI's pages of documentation would load their scripts from another host.
    app = FastAPI(
        title="Hanying",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        lifespan=_background_work,
        telemetry={"auto_configure": False},
    )
    app.state.service = Service(models)
    app.router.routes += routes.routes
    answer_errors_as_json(app)
    if host_names is not None:
        # The guard lets only allowed origins get this far.
        app.add_middleware(CORSMiddleware, allow_origin_regex=".*", allow_methods=["GET", "POST"], allow_headers=["*"])
        app.add_middleware(HostGuard, names=host_names)
    return app


@routes.post(
    "/translate",
    openapi_extra=documented(schema.TranslateRequest),
    responses=REFUSALS,
    response_model=schema.Translation,
)
async def translate(request: Request) -> dict[str, Any]:
    """Translate a text, or a list of texts. Line breaks and indentation are kept."""
    fields = await read_fields(request, schema.TranslateRequest)
    return await _while_connected(request, _service(request).translate(fields))


@routes.post("/translate_file", openapi_extra=documented(schema.FileRequest), responses=REFUSALS)
async def translate_file(request: Request) -> schema.TranslatedFile:
    """Translate a file into one of the same format, which can be downloaded for half an hour."""
    fields = await read_fields(request, schema.FileRequest)
    key, _, review = await _while_connected(request, _service(request).translate_file(fields))
    return schema.TranslatedFile(translatedFileUrl=f"{request.base_url}download_file/{quote(key, '')}", review=review)


@routes.get("/download_file/{key}", include_in_schema=False)
async def download_file(request: Request) -> Response:
    if not (download := _service(request).downloads.get(request.path_params["key"])):
        raise HTTPException(404, "There is no such file, or it has expired. Translate it again.")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(download.name, '')}"}
    return Response(download.content, headers=headers, media_type="application/octet-stream")


@routes.get("/frontend/settings")
async def frontend_settings(request: Request) -> dict[str, Any]:
    """What LibreTranslate's clients ask before they start."""
    languages = source_and_target(next(iter(_service(request).models.by_direction)))
    source, target = ({"code": code, "name": NAMES[code]} for code in languages)
    return {
        "charLimit": schema.MAX_CHARACTERS,
        "frontendTimeout": 500,
        **dict.fromkeys(["apiKeys", "keyRequired", "suggestions"], False),
        "filesTranslation": True,
        "supportedFilesFormat": sorted(SUFFIXES),
        "language": {"source": source, "target": target},
    }


@routes.post("/suggest", include_in_schema=False)
async def suggest(request: Request) -> Response:
    raise HTTPException(403, "Suggestions are disabled on this server.")


@routes.get("/spec", include_in_schema=False)
async def spec(request: Request) -> dict[str, Any]:
    return request.app.openapi()


@routes.post("/detect", openapi_extra=documented(schema.DetectRequest), responses=REFUSALS)
async def detect_language(request: Request) -> list[schema.Detection]:
    """Tell Chinese from English. No other language is recognised."""
    return [detect((await read_fields(request, schema.DetectRequest)).q)]


@routes.get("/languages")
async def languages(request: Request) -> list[schema.LanguageEntry]:
    """Each language, and those that it can be translated into."""
    entries = []
    for code, name in NAMES.items():
        others = [other for other in NAMES if language_of(other) != language_of(code)]
        is_served = direction_from(language_of(code)) in _service(request).models.by_direction
        entries.append(schema.LanguageEntry(code=code, name=name, targets=others * is_served))
    return entries


@routes.post(
    "/attention", openapi_extra=documented(schema.AttentionRequest), responses=REFUSALS, response_model=schema.Attention
)
async def attention(request: Request) -> dict[str, Any]:
    """The cross-attention of every layer and head, for one sentence of a text."""
    fields = await read_fields(request, schema.AttentionRequest)
    return await _while_connected(request, _service(request).attention(fields))


@routes.get("/health")
async def health(request: Request) -> schema.Health:
    """Which models are answering. This never waits behind translations."""
    service = _service(request)
    ids: dict[str, str] = {lang: model_id(model) for lang, model in service.models.by_direction.items()}
    return schema.Health(status="ok", name=service.models.name, models=ids, waiting=service.batcher.requests)


@routes.get("/", include_in_schema=False)
async def page(request: Request) -> HTMLResponse:
    service = _service(request)
    served = service.models.by_direction
    name = service.models.name or model_id(next(iter(served.values())))
    data = {"directions": list(served), "attention": service.has_attention}
    return HTMLResponse(render_page("translate.html", PAGE_FILES, data, name=name, suffixes=sorted(SUFFIXES)))


@routes.post("/page/sentences", include_in_schema=False)
async def page_sentences(request: Request) -> list[dict[str, Any]]:
    fields = await read_fields(request, schema.AttentionRequest)
    return await _while_connected(request, _service(request).sentences(fields))


@routes.post("/page/file", include_in_schema=False)
async def page_file(request: Request) -> dict[str, Any]:
    """The page cannot tell which language a file is in, nor, behind a proxy, use the server's own address."""
    fields = await read_fields(request, schema.FileRequest)
    key, target, review = await _while_connected(request, _service(request).translate_file(fields, either_way=True))
    return {"path": f"download_file/{quote(key, '')}", "target": target, "review": review}


def _service(request: Request) -> Service:
    return request.app.state.service


async def _while_connected[T](request: Request, work: Coroutine[Any, Any, T]) -> T:
    """For a request whose body has been read. Work for a client that has left is cancelled."""

    async def cancel_on_leaving(task: asyncio.Task[Any] | None) -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        assert task
        task.cancel()

    watching = asyncio.create_task(cancel_on_leaving(asyncio.current_task()))
    try:
        return await work
    finally:
        watching.cancel()


@asynccontextmanager
async def _background_work(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service

    async def follow_promotions() -> None:
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            await asyncio.to_thread(service.models.refresh)

    tasks = [asyncio.create_task(work) for work in (service.batcher.run(), follow_promotions())]
    yield
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
