"""Making kernels, whose annotations are their signatures, and compiling them ahead of need."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from importlib import import_module
from inspect import get_annotations
from pathlib import Path
from typing import Annotated, Any

import numba
from numba import types
from numba.core.caching import FunctionCache

log = logging.getLogger(__name__)

# C-ordered arrays, by what they hold and their number of axes. numba knows indexing and intrinsics that mypy does not.
Int = Annotated[int, types.int64]
Int1 = Annotated[Any, types.int64[::1]]
Int2 = Annotated[Any, types.int64[:, ::1]]
Int3 = Annotated[Any, types.int64[:, :, ::1]]
Int2Pair = Annotated[Any, types.UniTuple(types.int64[:, ::1], 2)]
Float1 = Annotated[Any, types.float64[::1]]
Float2 = Annotated[Any, types.float64[:, ::1]]
Float3 = Annotated[Any, types.float64[:, :, ::1]]
Place1 = Annotated[Any, types.uint32[::1]]
Place2 = Annotated[Any, types.uint32[:, ::1]]
Place3 = Annotated[Any, types.uint32[:, :, ::1]]
Code2 = Annotated[Any, types.int32[:, ::1]]
Flag1 = Annotated[Any, types.uint8[::1]]
Bits1 = Annotated[Any, types.uint16[::1]]
Bits3 = Annotated[Any, types.uint16[:, :, ::1]]

KERNELS = {
    "score_masks": "scoring",
    "walk_trees": "scoring",
    "share_by_subsets": "subsets",
    "share_by_matching": "matching",
    "score_terms": "terms",
    "coalition_worths": "terms",
}
"""Each kernel's module, in the order in which a run needs them."""

_EDITION = f"{zlib.crc32(b''.join(map(Path.read_bytes, sorted(Path(__file__).parent.glob('*.py'))))):08x}"
_OPTIONS: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True, "_nrt": False}


class _QuickCache(FunctionCache):
    """numba's cache, less its first import of all that compiling needs. That takes ten times as long as loading."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        context = copy(target_context)
        context.refresh = lambda: None
        try:
            return super().load_overload(sig, context)
        except Exception as error:  # a damaged pickle can raise anything
            log.debug("%r is damaged (%r), so it is compiled again", self, error)
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception as error:  # the disk is full, or a damaged index could not be emptied
            log.debug("%r could not be saved (%r)", self, error)


def kernel(function: Callable[..., Any]) -> Any:
    """The function, compiled or read from numba's cache when first called."""
    # This names the cache's files. numba by itself would miss a change to a helper or constant in another file.
    function.__qualname__ += f"_{_EDITION}"
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # nowhere to write a cache
        compiled._cache = _QuickCache(function)
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """The function, for kernels alone to call. It is cached as a part of them."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return numba.njit(**options)(function)


def named(name: str) -> Any:
    """The kernel of that name in `KERNELS`."""
    return getattr(import_module(f"reportgen.kernels.{KERNELS[name]}"), name)


def awaits_cache(name: str) -> bool:
    """Whether the kernel can be cached and is not yet."""
    folder = named(name).stats.cache_path
    return bool(folder) and not any(Path(folder).glob(f"*.{name}_{_EDITION}-*"))


def signature(name: str) -> tuple[Any, ...]:
    """The numba types of a kernel's arguments."""
    hints = get_annotations(named(name).py_func)
    return tuple(hint.__metadata__[0] for argument, hint in hints.items() if argument != "return")


def compile_kernels(*names: str) -> None:
    """Leave these kernels in numba's cache, one after another. Any that is there already is only loaded."""
    for name in names:
        named(name).compile(signature(name))
