"""Importing torch and diffusers, which takes seconds, as quickly and politely as it can be done."""

import gc
import sys
from importlib import import_module


def import_models() -> None:
    """Collect no garbage meanwhile, as there is none, and give other threads frequent turns."""
    interval_s = sys.getswitchinterval()
    sys.setswitchinterval(interval_s / 10)
    gc.disable()
    try:
        import_module("heatcore.whatif.simulation")
    finally:
        gc.freeze()
        gc.enable()
        sys.setswitchinterval(interval_s)
