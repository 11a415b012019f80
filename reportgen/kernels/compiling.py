"""Making kernels, whose annotations are their signatures, and compiling them ahead of need."""

import logging
import zlib
from collections.abc import Callable
from importlib import import_module
from inspect import get_annotations
from pathlib import Path
from typing import Annotated, Any

import numba
from numba import types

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
_OPTIONS: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True}


class Kernel:
    """A function that is compiled, or read from numba's cache, when first called."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # This names the cache's files. numba by itself would miss a change to a helper or constant in another file.
        function.__qualname__ += f"_{_EDITION}"
        self._function = function
        hints = get_annotations(function)
        self.signature = tuple(hint.__metadata__[0] for argument, hint in hints.items() if argument != "return")
        """The numba types of its arguments."""
        self._is_compiled = False
        try:
            self.dispatcher: Any = numba.njit(cache=True, **_OPTIONS)(function)
        except RuntimeError:  # nowhere to write a cache
            self.dispatcher = self._uncached()

    def __call__(self, *arguments: Any) -> Any:
        if not self._is_compiled:
            self.compile()
        return self.dispatcher(*arguments)

    def compile(self) -> None:
        """Compile or load it. A cache that is damaged is made again, and one that cannot be written is done without."""
        try:
            self.dispatcher.compile(self.signature)
        except Exception as error:  # a damaged pickle can raise anything
            log.debug("the cache of %s failed (%r), so it is compiled again", self._function.__name__, error)
            try:
                self.dispatcher.recompile()  # which empties the cache
                self.dispatcher.compile(self.signature)
            except OSError:
                self.dispatcher = self._uncached()
        self._is_compiled = True

    @property
    def awaits_cache(self) -> bool:
        """Whether it can be cached and is not yet."""
        folder = self.dispatcher.stats.cache_path
        return bool(folder) and not any(Path(folder).glob(f"*.{self._function.__name__}_{_EDITION}-*"))

    def _uncached(self) -> Any:
        return numba.njit(**_OPTIONS)(self._function)


def kernel(function: Callable[..., Any]) -> Kernel:
    """The function as a `Kernel`, for use as a decorator."""
    return Kernel(function)


def helper(function: Callable[..., Any]) -> Any:
    """The function, for kernels alone to call. It is cached as a part of them."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return numba.njit(**options)(function)


def named(name: str) -> Kernel:
    """The kernel of that name in `KERNELS`."""
    return getattr(import_module(f"reportgen.kernels.{KERNELS[name]}"), name)


def compile_kernel(name: str) -> None:
    """Leave a kernel in numba's cache. It goes by name, so that a second process can be asked."""
    named(name).compile()
