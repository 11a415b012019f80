"""How long-running work tells whoever is watching how far it has come."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)


def advance(share: float) -> None:
    """Say that a further `share` (0 to 1) of the current step is done."""
    if listener := _listener.get():
        listener(share)


@contextmanager
def listening(listener: Callable[[float], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def part(share: float) -> AbstractContextManager[None]:
    """A context in which the whole of some work counts as `share` of the current step."""
    outer = _listener.get()

    def pass_on(done: float) -> None:
        if outer:
            outer(done * share)

    return listening(pass_on)


class Progress:
    """Watches the steps of a run. This one shows nothing."""

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        yield
