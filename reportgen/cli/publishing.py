"""The commands that work on finished reports: compare, site and verify."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from reportgen.cli.commands import INCOMPLETE, Debug, Language, Quiet, Reference, app, joined, log_to_terminal, option
from reportgen.cli.preparing import prepare_to_render

_CHANGED = 1
_MOST_UNLISTED = 20


def _output(**given: Any) -> Any:
    from reportgen.render.settings import Output
    from reportgen.settings import validated

    return validated(Output, {name: value for name, value in given.items() if value is not None}, key="output")


@app.command()
def compare(
    old: Annotated[Path, typer.Argument(help="The baseline's report.json, or its folder.")],
    new: Annotated[Path, typer.Argument(help="The new model's.")],
    out: Annotated[Path, option("The folder to write to. Default: comparison.", "DIR")] = Path("comparison"),
    formats: Annotated[list[str] | None, option("Default: html,pdf,markdown. Also docx.", "LIST", "--format")] = None,
    reference: Reference = None,
    language: Language = None,
    quiet: Quiet = False,
    debug: Debug = False,
) -> None:
    """Say what changed between two reports. No model is loaded."""
    prepare_to_render(joined(formats))
    from reportgen.cli.terminal import summarise, watching
    from reportgen.outputs.comparison import publish_comparison
    from reportgen.report import load

    log_to_terminal(debug)
    output = _output(dir=out, formats=joined(formats) or "html,pdf,markdown", reference=reference, language=language)
    with watching(quiet) as progress:
        published = publish_comparison(load(old), load(new), output, progress, [old, new])
    summarise(published, "ci/comparison_terminal.html.j2", quiet=quiet)
    raise typer.Exit(INCOMPLETE if published.failures else 0)


@app.command()
def site(
    folders: Annotated[list[Path], typer.Argument(help="Reports' folders, or folders to search.", metavar="DIR...")],
    out: Annotated[Path, option("The folder to write to. Default: site.", "DIR")] = Path("site"),
    language: Language = None,
    quiet: Quiet = False,
) -> None:
    """Build a static index of reports, with each model's history."""
    from reportgen.outputs.site import build_site

    index = build_site(folders, _output(dir=out, language=language))
    if not quiet:
        print(f"Wrote {index}")


@app.command()
def verify(
    folder: Annotated[Path, typer.Argument(help="A report's folder, or its report.json.", metavar="DIR")],
    model: Annotated[Path | None, option("A model's file to check. It is not loaded.", "FILE")] = None,
    loaded: Annotated[
        list[Path] | None,
        option("One of model.files that is not beside the model; may be repeated.", "FILE", "--files"),
    ] = None,
    data: Annotated[Path | None, option("Test data to check.", "FILE")] = None,
    train: Annotated[Path | None, option("Training data to check.", "FILE")] = None,
    current: Annotated[Path | None, option("Current data to check.", "FILE")] = None,
) -> None:
    """Check that a report, and its model and data, are unchanged.

    Exits 1 if not. This detects changes, and is no signature: whoever can edit the files can edit their manifest.
    """
    from reportgen.cli.verification import Check, check_files, check_inputs, unlisted
    from reportgen.render.templating.text import printable

    if folder.is_file() and folder.name == "report.json":
        folder = folder.parent
    checks = list(check_files(folder))
    files = {role: path for role, path in {"test": data, "train": train, "current": current}.items() if path}
    others = unlisted(folder)
    # An added file by one of these names would be taken for the report.
    checks += [Check(name, "was added") for name in others if name.startswith(("report.", "index."))]
    if (model or loaded or files) and Check("report.json", None) in checks:
        checks += check_inputs(folder, model, loaded or [], files)
    elif model or loaded or files:
        checks.append(Check("the model and data", "cannot be checked without the report.json that was written"))
    for name, problem in checks:
        print(printable(f"FAILED: {name} {problem}." if problem else f"ok: {name}"))
    for name in [name for name in others if Check(name, "was added") not in checks][:_MOST_UNLISTED]:
        print(printable(f"not checked: {name} is not in the manifest."))
    if failed := sum(problem is not None for _, problem in checks):
        print(f"{failed} of {len(checks)} checks failed.", file=sys.stderr)
        raise typer.Exit(_CHANGED)
    print(f"All {len(checks)} checks passed. This shows no change since the manifest was written; it is no signature.")
