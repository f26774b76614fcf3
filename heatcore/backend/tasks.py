"""Tasks: the functions that run a model, here or on the service that HEATCORE_BACKEND_URL names.

A task takes and gives plain data, and its annotations are its wire format. An argument named
`progress` or `run` reports to the caller from wherever the task runs.
"""

import inspect
import os
from collections.abc import Callable
from enum import Enum
from functools import update_wrapper
from typing import Annotated, Any, Generic, NamedTuple, ParamSpec, TypeVar

from heatcore.io.tiling import is_spread

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

HELD = "held"
Held = Annotated[Value, HELD]  # uploaded once, and from then on named by its digest

MOST_BYTES = 1_000_000_000


class Room(NamedTuple):
    at_once: int
    places: int  # for jobs that run or wait; as many answers are kept until they are collected
    most_bytes: int
    answer_s: float = 0.5  # how long a request waits for its job before it gives the progress
    in_own_process: bool = False  # its tasks then take nothing that is Held


class Lane(Enum):
    """Each has a queue of its own, so that no slow job stands before a quick one."""

    DRAWING = Room(4, 32, 25_000_000, answer_s=10)
    TILES = Room(1, 32, 25_000_000)
    MAPS = Room(2, 8, MOST_BYTES)
    CITY = Room(1, 6, MOST_BYTES, in_own_process=True)
    TRAINING = Room(1, 4, MOST_BYTES, in_own_process=True)


def backend_url() -> str:
    return os.environ.get("HEATCORE_BACKEND_URL", "").strip().rstrip("/")


def is_served() -> bool:
    """A Dask scheduler, which is named for one command, goes before the service."""
    return bool(backend_url()) and not is_spread()


class Task(Generic[Arguments, Value]):
    """`detour` may choose another lane once it sees the arguments."""

    def __init__(
        self,
        work: Callable[Arguments, Value],
        lane: Lane,
        detour: Callable[[dict[str, Any]], Lane | None],
    ) -> None:
        update_wrapper(self, work)
        self.work, self.lane, self.detour = work, lane, detour
        self.name, self.signature = work.__name__, inspect.signature(work)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        if not is_served():
            return self.work(*args, **kwargs)
        from heatcore.backend.client import call

        return call(self, self.signature.bind(*args, **kwargs).arguments)

    def __reduce__(self) -> str:
        """By name, for Dask's workers."""
        return self.name


TASKS: dict[str, Task] = {}


def task(
    lane: Lane, detour: Callable[[dict[str, Any]], Lane | None] = lambda arguments: None
) -> Callable[[Callable[Arguments, Value]], Task[Arguments, Value]]:
    def register(work: Callable[Arguments, Value]) -> Task[Arguments, Value]:
        TASKS[work.__name__] = made = Task(work, lane, detour)
        return made

    return register
