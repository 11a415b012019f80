"""When memory is searched for garbage, and when it goes back to the system."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_NEW_OBJECTS = 1_000_000
"""How many objects are made between two searches for cycles."""
_usual: ContextVar[tuple[int, ...] | None] = ContextVar("usual", default=None)
"""The user's own thresholds, while they are set aside."""


@contextmanager
def _thresholds(*thresholds: int) -> Iterator[None]:
    before = gc.get_threshold()
    gc.set_threshold(*thresholds)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """A context with few searches for garbage.

    Imports and page layout make many small objects that live on. Searching them takes a fifth of the time.
    """
    token = _usual.set(_usual.get() or gc.get_threshold())
    try:
        with _thresholds(_NEW_OBJECTS):
            yield
    finally:
        _usual.reset(token)


@contextmanager
def collecting_as_usual() -> Iterator[None]:
    """A context for wherever a model runs: one that makes cycles would fill memory under `collecting_seldom`."""
    usual = _usual.get()
    if usual:
        # All that exists so far is the command's own, and lives to its end.
        gc.freeze()
    thresholds = usual or gc.get_threshold()
    with _thresholds(*thresholds):
        yield


def release_freed() -> None:
    """Hand memory that was freed back to the system. The allocators would keep it."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
