"""What a run shows while it works, and when it is done."""

import sys
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reportgen.outputs.publish import Published
from reportgen.render.blocks.reader import text_of
from reportgen.runtime.progress import Progress, listening

_QUIET_SECONDS = 30


class _Lines(Progress):
    """A line for each step, for logs. A long step shows that it is alive."""

    def __init__(self) -> None:
        self._reported = 0.0

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        start = spoken = time.monotonic()
        done = 0.0
        reported_before = self._reported

        def note(share: float) -> None:
            nonlocal done, spoken
            done += share
            now = time.monotonic()
            if now - spoken > _QUIET_SECONDS and 0 < done < 1:
                spoken = now
                print(f"{name}: {done:.0%}, about {(now - start) * (1 - done) / done:.0f} s left", file=sys.stderr)

        with listening(note):
            yield
        # One analysis may run another, whose time has a line of its own.
        seconds = time.monotonic() - start - (self._reported - reported_before)
        self._reported += seconds
        print(f"{name}: {seconds:.1f} s", file=sys.stderr)


class _Bars(Progress):
    def __init__(self, display: Any) -> None:
        self._display = display

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        bar = self._display.add_task(name, total=None)
        with listening(lambda share: self._display.update(bar, total=1, advance=share)):
            yield
        self._display.update(bar, total=1, completed=1)


@contextmanager
def watching(quiet: bool) -> Iterator[Progress]:
    try:
        with _display(quiet) as progress:
            yield progress
    except KeyboardInterrupt:
        print("Interrupted. No report was left half written.", file=sys.stderr)
        raise


@contextmanager
def _display(quiet: bool) -> Iterator[Progress]:
    if quiet or not sys.stderr.isatty():
        yield Progress() if quiet else _Lines()
        return
    from rich import console, progress

    columns = "{task.description}", progress.BarColumn(), progress.TimeRemainingColumn(elapsed_when_finished=True)
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as display:
        yield _Bars(display)


def summarise(published: Published, template: str = "terminal.html.j2", *, quiet: bool = False) -> None:
    if not quiet:
        _tell(published, template)
    for failure in published.failures:
        print(f"error: {failure}", file=sys.stderr)


def _tell(published: Published, template: str) -> None:
    for line in published.document.render(template).splitlines():
        if line.strip() and (text := text_of(line)):
            print(textwrap.fill(text, 100, subsequent_indent="  ") if sys.stdout.isatty() else text)
    folder = published.document.output.dir
    written = _entries(folder, published.paths)
    removed = _entries(folder, published.removed)
    for path in written:
        print(f"Wrote {path}")
    for path in removed:
        if path not in written:
            print(f"Removed {path}, which was out of date.")


def _entries(folder: Path, paths: list[Path]) -> list[Path]:
    """The files and folders, directly in a folder, that hold some paths."""
    return list(dict.fromkeys(folder / path.relative_to(folder).parts[0] for path in paths))
