"""Files that appear whole or not at all."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ponder.runtime.inputs import claim_output


@contextmanager
def replacing(path: str | os.PathLike[str], kind: str = "", *, private: bool = False) -> Iterator[Path]:
    """A scratch path beside `path` that takes its place if the block ends well.

    It never takes the place of an input of the current job, unless that was read as the same `kind`. Only
    its owner can read a `private` file.
    """
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "This is a folder", os.fspath(path))
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device is written to, not replaced
        yield Path(path)
        return
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(Path(path).parent))
    claim_output(path, kind)
    scratch = target.with_name(f".{os.urandom(6).hex()}.{target.name}")
    try:
        if private:
            scratch.touch(mode=0o600)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists() and not private:
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: str | os.PathLike[str], content: str | bytes, kind: str = "") -> None:
    with replacing(path, kind) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
