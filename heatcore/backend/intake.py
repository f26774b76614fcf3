"""Reading a request's body within the limits, and refusing it quickly otherwise."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from fastapi import HTTPException, Request
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from heatcore.backend.tasks import MOST_BYTES
from heatcore.backend.wire import NotHeldError
from heatcore.io.errors import InputError

MOST_BODIES = 64  # being read or checked at one time
SMALL_BYTES = 1_000_000  # such a body is never refused for the size of others
STALLED_S = 30.0


class Intake:
    """Used from the event loop only."""

    def __init__(self) -> None:
        self.bodies: dict[object, bytearray] = {}

    @asynccontextmanager
    async def body(self, request: Request, most_bytes: int) -> AsyncIterator[bytearray]:
        too_large = HTTPException(
            413,
            f"The input is past the backend's limit of {most_bytes // 10**6:,} MB; make it "
            "smaller, or unset HEATCORE_BACKEND_URL to run it where it is.",
        )
        busy = HTTPException(
            429, "The backend is busy with uploads; try again in a minute.", {"Retry-After": "1"}
        )
        if int(request.headers.get("content-length", 0)) > most_bytes:
            raise too_large
        if len(self.bodies) >= MOST_BODIES:
            raise busy
        self.bodies[id(request)] = content = bytearray()
        try:
            async for chunk in _chunks(request):
                content += chunk
                if len(content) > most_bytes:
                    raise too_large
                if len(content) > SMALL_BYTES and sum(map(len, self.bodies.values())) > MOST_BYTES:
                    raise busy
            yield content
        finally:
            del self.bodies[id(request)]


async def _chunks(request: Request) -> AsyncIterator[bytes]:
    stream = request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(stream), STALLED_S):
            yield chunk
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, "The upload stalled; try again.") from error


@contextmanager
def checking() -> Iterator[None]:
    """Whatever goes wrong in making sense of a body is the request's fault."""
    try:
        yield
    except InputError as error:
        raise HTTPException(422, str(error)) from error
    except NotHeldError as error:
        raise HTTPException(410, f"The backend does not hold {error}; upload it.") from error
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        cause = fault.get("ctx", {}).get("error")
        where = ".".join(map(str, fault["loc"]))[:100] or "the request"
        words = f"The backend cannot read {where}: {fault['msg'].removeprefix('Value error, ')}."
        raise HTTPException(422, str(cause) if isinstance(cause, InputError) else words) from error
    except Exception as error:  # a library's own, on values that make no sense together
        words = f"The backend cannot read the request ({type(error).__name__})."
        raise HTTPException(422, words) from error
