"""Compiling a Shapley kernel on another core while the first analyses run."""

import atexit
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from reportgen.kernels.compiling import compile_kernel, named
from reportgen.runtime.threads import worker_count
from reportgen.runtime.worker import Worker


def precompile(kernel: str) -> Callable[[], None]:
    """A function that waits until a second process has put the kernel in numba's cache, if one was needed."""
    return _begun(kernel, os.getpid())


@cache
def _begun(kernel: str, process: int) -> Callable[[], None]:
    """Once in each process: a forked one cannot wait for its parent's worker."""
    # Where Python is embedded, sys.executable is some other program.
    if not (named(kernel).awaits_cache and worker_count() > 1 and Path(sys.executable).name.startswith("python")):
        return lambda: None
    worker = Worker()
    atexit.register(worker.close)
    compiled = worker.start(compile_kernel, kernel)

    def wait() -> None:
        compiled()
        worker.close()

    return wait
