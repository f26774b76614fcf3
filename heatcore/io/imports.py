"""Imports from several threads of one server."""

import sys
import threading
from contextlib import nullcontext
from functools import cache
from importlib import _bootstrap
from typing import Any


@cache
def take_turns() -> None:
    """From now on, one thread at a time loads modules.

    Python locks each module by itself. When two threads enter a package such as SciPy at different
    ends, it breaks their deadlock by handing one a half-made module, and that import fails. No
    public hook comes before those locks.
    """
    turn, load = threading.RLock(), _bootstrap._find_and_load  # type: ignore[attr-defined]

    def load_in_turn(name: str, importer: Any) -> Any:
        with nullcontext() if name in sys.modules else turn:
            return load(name, importer)

    _bootstrap._find_and_load = load_in_turn  # type: ignore[attr-defined]
