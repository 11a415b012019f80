"""Reading a file that the user named."""

from pathlib import Path

from reportgen.errors import InputError, suggest


def read_bytes(path: Path, size: int = -1, *, key: str) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(size)
    except FileNotFoundError:
        if path.parent.is_dir():
            hint = suggest(path.name, sorted(neighbour.name for neighbour in path.parent.iterdir()))
        else:
            hint = ""
        ending = f"; {hint}" if hint.startswith("did you mean") else "."
        raise InputError(f"there is no file {str(path)!r}{ending}", key=key) from None
    except OSError as error:
        raise InputError(f"{str(path)!r} cannot be read: {error.strerror}.", key=key) from None
    if not raw:
        raise InputError(f"{path.name} is empty.", key=key)
    return raw
