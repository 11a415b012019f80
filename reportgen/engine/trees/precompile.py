"""Compiling the Shapley kernel on another core while the first analyses run.

A second process fills numba's cache. If it fails, this one compiles the kernel when it needs it.
"""

import atexit
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from reportgen.engine.trees.threads import worker_count
from reportgen.kernels.subsets import share_by_subsets

_COMMAND = "from reportgen.kernels.compiling import compile_kernels; compile_kernels('share_by_subsets')"
_TIMEOUT = 10  # seconds

_started: list[subprocess.Popen] = []


def start_compiling() -> None:
    kernel: Any = share_by_subsets
    folder = kernel.stats.cache_path
    needed = folder and not _started and not any(Path(folder).glob("subsets.share_by_subsets-*"))
    # Where Python is embedded, sys.executable is some other program.
    if needed and worker_count() > 1 and Path(sys.executable).name.startswith("python"):
        with suppress(OSError):
            silent = subprocess.DEVNULL
            # -P keeps the working folder's files from being imported.
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _COMMAND], stdin=silent, stdout=silent, stderr=silent
            )
            _started.append(process)
            atexit.register(process.wait)
            atexit.register(process.kill)


def await_compiling() -> None:
    for process in _started:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_TIMEOUT)
