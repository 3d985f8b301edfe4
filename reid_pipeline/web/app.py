"""The FastAPI application."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from maf_core import InputError
from reid_pipeline.analytics.photo import MAX_PHOTO_BYTES
from reid_pipeline.errors import NotFoundError
from reid_pipeline.web.context import Context
from reid_pipeline.web.guard import Guard
from reid_pipeline.web.hosting import quiet_app
from reid_pipeline.web.routes import activity, cameras, corrections, counts, people, setup

PAGE = Path(__file__).with_name("page")


@dataclass(frozen=True)
class Problem:
    detail: str


def make_app(context: Context, token: str | None = None) -> Guard:
    app = quiet_app(
        title="reid-pipeline",
        version=version("reid-pipeline"),
        openapi_url="/api/openapi.json",
        max_body_size=MAX_PHOTO_BYTES,
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],  # for the description: `Guard` checks it
        responses={"4XX": {"model": Problem, "description": "What was wrong with the request."}},
        exception_handlers={InputError: _answer(400), NotFoundError: _answer(404), RequestValidationError: _invalid},
    )
    app.state.context = context
    for routes in cameras, people, corrections, counts, activity, setup:
        app.include_router(routes.router, prefix="/api")
    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return Guard(app, token)


def _answer(status: int) -> Callable:
    return lambda _, error: JSONResponse({"detail": str(error)}, status)


async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    return JSONResponse({"detail": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 422)
