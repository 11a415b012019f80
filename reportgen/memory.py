"""When memory is searched for garbage, and when it goes back to the system."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

NEW_OBJECTS = 1_000_000
"""How many objects are made between two searches for cycles."""


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Imports and page layout make many small objects that live on. Searching them takes a fifth of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(NEW_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def release_freed() -> None:
    """Hand memory that was freed back to the system. The allocators would keep it."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
