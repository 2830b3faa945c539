"""A page, its modules, and the actions that it may ask for. No request names a file."""

from collections.abc import Callable, Iterable, Mapping
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from fastlm.core.errors import ArgumentError, BusyError, ConflictError, FastlmError
from fastlm.core.scan import as_numbers
from fastlm.picture.pages import SHARED, render
from fastlm.review.packets import pack
from fastlm_kernels.arrays import Floats

PAGE = Path(__file__).with_name("page")

STATUSES: dict[type, int] = {ConflictError: 409, BusyError: 423}  # the page acts on these; any other error is 400
Values = Mapping[str, Any]
# Takes the request's JSON as keywords, and gives values to pack, or a JPEG. Several may run at once, in threads.
Action = Callable[..., Values | bytes]


def make_app(template: str, actions: Iterable[Action], **values: Any) -> Starlette:
    """`template` is a file of `page/`, and `values` fill it. Each action is at api/ and its own name."""
    page, named = render(PAGE / template, **values), {action.__name__: action for action in actions}
    modules = {file.name: file.read_bytes() for folder in (SHARED, PAGE) for file in folder.glob("*.js")}

    async def index(_: Request) -> Response:
        return HTMLResponse(page.encode(errors="replace"))

    async def module(request: Request) -> Response:
        # Not StaticFiles: on Windows it takes the type from the registry, where .js is often text/plain.
        source = modules.get(request.path_params["name"])
        return Response(source, 404 if source is None else 200, media_type="text/javascript")

    async def act(request: Request) -> Response:
        if (action := named.get(request.path_params["name"])) is None:
            return PlainTextResponse("There is no such action.", 404)
        try:
            given = await request.json()
            signature(action).bind(**given)
        except (ValueError, TypeError) as error:
            return PlainTextResponse(f"The request is malformed: {error}", 400)
        return await run_in_threadpool(_answer, action, given)

    routes = [Route("/", index), Route("/page/{name}", module), Route("/api/{name}", act, methods=["POST"])]
    return Starlette(routes=routes)


def _answer(action: Action, given: dict[str, Any]) -> Response:
    try:
        answer = action(**given)
    except FastlmError as error:
        return PlainTextResponse(str(error).encode(errors="replace"), STATUSES.get(type(error), 400))
    if isinstance(answer, bytes):
        return Response(answer, media_type="image/jpeg")
    return Response(pack(answer), media_type="application/octet-stream")


def as_vector(values: Any, count: int = 3, what: str = "a point") -> Floats:
    """(count,), from a request."""
    vector = as_numbers(values, what, ArgumentError).astype(np.float64)
    if vector.shape != (count,) or not np.isfinite(vector).all():
        raise ArgumentError(f"{what} must be {count} finite numbers")
    return vector


def as_ray(origin: Any, direction: Any) -> tuple[Floats, Floats]:
    if not as_vector(direction).any():
        raise ArgumentError("a ray needs a direction")
    return as_vector(origin), as_vector(direction)
