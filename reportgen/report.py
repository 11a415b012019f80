"""A report in the user's hands."""

from collections.abc import Sequence
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from reportgen.errors import OutputError
from reportgen.render.palette import FRAME
from reportgen.render.settings import output_for
from reportgen.results.record import Record
from reportgen.results.storage import read


class Report(Record):
    """The results of a run. In memory its tables are whole; saving reduces them as `privacy` says."""

    _output: dict[str, Any] = PrivateAttr(default_factory=dict)
    """The run's own `output:` settings, with the paths that a saved report leaves out."""
    _inputs: list[Path] = PrivateAttr(default_factory=list)
    """The files that the run read, which saving must not replace."""
    _is_new_run: bool = PrivateAttr(default=False)
    """False for a report that was loaded."""

    def save(
        self, folder: str | PathLike[str] = "report", formats: Sequence[str] | str | None = None, **settings: Any
    ) -> list[Path]:
        """Write report.json and the formats asked for (default: HTML and PDF), and return their paths.

        `settings` are the other keys of `output:`, such as `template`.

        Raises:
            InputError: Saving would replace an input, a site, or a file that is not as reportgen wrote it; or, for a
                report that was loaded, another run's results.
            OutputError: A format could not be made. The others have been written.
        """
        from reportgen.outputs.publish import publish

        output = output_for(self, self._output | {"dir": folder, "formats": formats, **settings})
        published = publish(self, output, inputs=self._inputs, is_new_run=self._is_new_run)
        if published.failures:
            raise OutputError("\n".join(published.failures))
        return published.paths

    def _repr_html_(self) -> str:
        from reportgen.render.document import Document

        page = Document(self, output_for(self, self._output)).screen.single_file()
        # A frame keeps the notebook's styles and the report's apart.
        style = f"width:100%;height:720px;border:1px solid {FRAME}"
        return f'<iframe title="Model report" sandbox style="{style}" srcdoc="{escape(page)}"></iframe>'

    def __repr__(self) -> str:
        return f"<Report on {self.task.target!r}: {len(self.results)} analyses, {len(self.findings)} findings>"

    __str__ = __repr__


def load(path: str | PathLike[str]) -> Report:
    """Open a saved report.json, its PDF, or the folder that holds them. No model is loaded."""
    return read(Path(path), Report)
