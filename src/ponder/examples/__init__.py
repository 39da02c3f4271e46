"""The bundled models. Each file in this folder is one, and its first comment describes it."""

from __future__ import annotations

from pathlib import Path

from ponder.errors import ModelError, listing, nearest

__all__ = ["names", "path"]

_FOLDER = Path(__file__).parent


def _files() -> dict[str, Path]:
    files = (file for file in _FOLDER.iterdir() if file.is_file() and not file.name.startswith(("_", ".")))
    return dict(sorted((file.stem, file) for file in files))


def _description(file: Path) -> str:
    comments = (
        line for line in file.read_text(encoding="utf-8").splitlines() if line.startswith(("#", "<!--"))
    )
    return next(comments, "").removeprefix("<!--").removesuffix("-->").strip("# ")


def names() -> dict[str, str]:
    """Return each example's name, with one line about it."""
    return {name: _description(file) for name, file in _files().items()}


def path(name: str) -> Path:
    """Return the file of the example that has this `name`."""
    files = _files()
    if name not in files:
        close = nearest(name, files)
        hint = f"did you mean {' or '.join(close)}?" if close else f"the examples are {listing(files, 30)}"
        raise ModelError(f"there is no example {name}", hint=hint)
    return files[name]
