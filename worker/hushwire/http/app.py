"""The routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from hushwire.http import scoring
from hushwire.http.batching import Batcher
from hushwire.http.gate import Gate
from hushwire.http.gated_app import GatedApp, Keyed
from hushwire.http.pages import add_pages
from hushwire.http.perspective import discovery, messages
from hushwire.http.perspective.analyze import analyze
from hushwire.http.perspective.suggest import Suggestions
from hushwire.http.refusals import RefusalError
from hushwire.runtime.model import LiveModel
from hushwire.settings.http import HttpSettings
from hushwire.telemetry.endpoints import Endpoints
from hushwire.telemetry.health import Health
from hushwire.telemetry.metrics import Metrics


def build_app(
    settings: HttpSettings,
    live: LiveModel,
    suggestions: Suggestions,
    metrics: Metrics,
    health: Health,
) -> FastAPI:
    gate, batcher = Gate(settings, metrics), Batcher(live, metrics)

    async def beat() -> None:
        while True:
            health.beat()
            gate.publish()
            await asyncio.sleep(0.25)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        beating = asyncio.create_task(beat())
        health.serving = True
        yield
        health.serving = False
        beating.cancel()
        await asyncio.to_thread(batcher.close)

    app = GatedApp(
        gate,
        title="Hushwire",
        version=version("hushwire"),
        description="Scores comments for abuse. Requests and replies are JSON, in UTF-8.",
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        # A redirect or a trace would repeat the URL, and Perspective's clients put their key there.
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: _refuse, RefusalError: _refuse},
    )
    _add_apis(app, settings, live, batcher, suggestions)
    _add_telemetry(app, Endpoints(metrics, health))
    app.add_api_route("/$discovery/rest", _discover, include_in_schema=False)
    add_pages(app)
    return app


def _add_apis(
    app: GatedApp,
    settings: HttpSettings,
    live: LiveModel,
    batcher: Batcher,
    suggestions: Suggestions,
) -> None:
    async def score(body: scoring.ScoreRequest, _: Keyed) -> Any:
        """Score a batch of comments, and apply the policy to each."""
        return await scoring.score(body, live.moderator, batcher)

    async def analyze_comment(body: messages.AnalyzeCommentRequest, _: Keyed) -> Any:
        """Score one comment, as the Perspective API did. Nothing is stored."""
        return await analyze(body, live.moderator, batcher, settings.languages)

    async def suggest_score(body: messages.SuggestCommentScoreRequest, caller: Keyed) -> Any:
        """Pass a moderator's decision on to retraining, as the Perspective API did."""
        return await suggestions.take(body, caller, live.moderator.labels, settings.languages)

    comments = f"/{discovery.VERSION}/comments"
    app.add_gated("/v1/score", score, scoring.ScoreReply)
    app.add_gated(f"{comments}:analyze", analyze_comment, messages.AnalyzeCommentResponse)
    app.add_gated(f"{comments}:suggestscore", suggest_score, messages.SuggestCommentScoreResponse)


def _add_telemetry(app: GatedApp, endpoints: Endpoints) -> None:
    async def answer(request: Request) -> Response:
        path = request.scope["path"]
        if path == "/metrics":
            app.gate.keyring.caller(request.scope)
            app.gate.publish()
        status, body, media_type = endpoints.answer(path)
        return Response(body, status, media_type=media_type)

    for path in Endpoints.PATHS:
        app.add_api_route(path, answer, include_in_schema=False)


async def _discover(request: Request) -> Response:
    if request.query_params.get("version", discovery.VERSION) != discovery.VERSION:
        raise RefusalError(404, f"The only version is {discovery.VERSION}.")
    # The client sends its calls to the address in this document, so name the one that it used.
    secure = request.headers.get("x-forwarded-proto", "").startswith("https")
    root = request.base_url.replace(scheme="https" if secure else "http")
    return JSONResponse(discovery.document(str(root)), headers={"Cache-Control": "no-store"})


async def _refuse(_: Request, error: HTTPException | RefusalError) -> Response:
    if isinstance(error, RefusalError):
        return error.response()
    response = RefusalError(error.status_code, f"{error.detail}. See /docs.").response()
    response.headers.update(error.headers or {})
    return response
