"""Memory that a long job has finished with."""

import ctypes
import platform


def give_back_memory() -> None:
    """Windows of ever new sizes leave holes in the heap, which glibc keeps unless it is asked."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
