"""A second Python process, which works on another core while this one goes on.

The standard library's pools import the user's main script again, and outlive a parent that is killed.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

T = TypeVar("T")

_COMMAND = "import sys; sys.path[:] = sys.argv[1:]; from reportgen.runtime.worker import serve; serve()"
_READY = b"reportgen is ready\n"
"""The second process's first words. What comes before them, such as a banner from sitecustomize, is no answer."""


class Worker:
    """Makes calls in the order given. Its process begins with the first, and ends with `close` or with this one."""

    def __init__(self) -> None:
        self._process: Any = None
        self.is_taken = False
        self._calls = ThreadPoolExecutor(1)

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def start(self, function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        """A function that waits for the answer. A call that fails there is made again here, to raise its own error."""
        if not self._process:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            with suppress(OSError):
                self._process = subprocess.Popen([sys.executable, "-P", "-c", _COMMAND, *sys.path], **pipes)
                self._calls.submit(self._skip_banner)
        call = partial(function, *arguments)
        answer = self._calls.submit(self._ask, call)

        @cache
        def wait() -> T:
            try:
                (result,) = answer.result()
            except Exception:
                return call()
            return result

        return wait

    def _skip_banner(self) -> None:
        for line in self._process.stdout:
            if line.endswith(_READY):
                return

    def _ask(self, call: Callable[[], T]) -> list[T]:
        self._process.stdin.write(pickle.dumps(call))
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def close(self) -> None:
        if self._process:
            self._process.terminate()
            self._calls.shutdown(cancel_futures=True)
            with suppress(BrokenPipeError), self._process:
                pass


def serve() -> None:
    """Answer each call on standard input with a list of its result, which is empty if it failed."""
    # From here on, what Python or a compiled library prints goes nowhere.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    answers.write(_READY)
    answers.flush()
    # Its calls are few and short, and searching for cycles would take a fifth of their time.
    gc.disable()
    # A call that is cut short still removes its temporary files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while True:
            call = pickle.load(sys.stdin.buffer)
            answer = pickle.dumps([])
            with suppress(Exception):
                answer = pickle.dumps([call()])
            answers.write(answer)
            answers.flush()
    finally:
        os._exit(0)


_worker: ContextVar[Worker | None] = ContextVar("worker", default=None)


@contextmanager
def with_worker() -> Iterator[None]:
    """A context in which `prepare` may begin a second process."""
    worker = Worker()
    token = _worker.set(worker)
    try:
        yield
    finally:
        worker.close()
        _worker.reset(token)


def prepare(function: Callable[..., object], *arguments: Any) -> None:
    """Make a call in the second process, if one is allowed, for the sake of what it imports or caches."""
    if worker := _worker.get():
        worker.start(function, *arguments)


def start(function: Callable[..., T], *arguments: Any, is_long: bool = False) -> Callable[[], T]:
    """A function that gives a call's result: from the second process if that is prepared, else by calling it here.

    No call is made to wait behind a long one.
    """
    worker = _worker.get()
    if not (worker and worker.is_running) or worker.is_taken:
        return cache(partial(function, *arguments))
    worker.is_taken = is_long
    return worker.start(function, *arguments)
