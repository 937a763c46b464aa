"""The routes, and the work that goes on behind them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import HTMLResponse, Response
from fastapi.routing import APIRoute
from pydantic_core import to_json

from hanying import __version__
from hanying.pipeline.pages.render import render_page
from hanying.pipeline.text.languages import LANGUAGE_NAMES
from hanying.server import schema
from hanying.server.bodies import documented, read_fields
from hanying.server.guard import HostGuard
from hanying.server.languages import CHINESE_CODES, detect, direction_into, language_of
from hanying.server.models import ServedModels, model_id
from hanying.server.refusals import REFUSALS, answer_errors_as_json
from hanying.server.service import Service

SECONDS_BETWEEN_LOOKS = 1.0  # for a newly promoted model


class DirectRoute(APIRoute):
    """Calls its endpoint with the request alone. FastAPI's injection and checking would double a request's cost."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            answer = await self.endpoint(request)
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
    return await _service(request).translate(await read_fields(request, schema.TranslateRequest))


@routes.post("/detect", openapi_extra=documented(schema.DetectRequest), responses=REFUSALS)
async def detect_language(request: Request) -> list[schema.Detection]:
    """Tell Chinese from English. No other language is recognised."""
    return [detect((await read_fields(request, schema.DetectRequest)).q)]


@routes.get("/languages")
async def languages(request: Request) -> list[schema.LanguageEntry]:
    """Each language, and those that it can be translated into."""
    entries = []
    for code in ("en", *CHINESE_CODES):
        language = language_of(code)
        others = list(CHINESE_CODES) if language == "en" else ["en"]
        is_served = direction_into(language_of(others[0])) in _service(request).models.by_direction
        entries.append(schema.LanguageEntry(code=code, name=LANGUAGE_NAMES[language], targets=others * is_served))
    return entries


@routes.post(
    "/attention", openapi_extra=documented(schema.AttentionRequest), responses=REFUSALS, response_model=schema.Attention
)
async def attention(request: Request) -> dict[str, Any]:
    """The cross-attention of every layer and head, for one sentence of a text."""
    return await _service(request).attention(await read_fields(request, schema.AttentionRequest))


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
    return HTMLResponse(render_page("translate.html", ["attention.js", "translate.js"], name=name, data=data))


def _service(request: Request) -> Service:
    return request.app.state.service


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
