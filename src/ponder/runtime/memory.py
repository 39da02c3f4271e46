"""How much memory a job may take."""

from __future__ import annotations

import re
from pathlib import Path

from ponder.errors import QuestionError
from ponder.limits import DEFAULT_MEMORY_SHARE

_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# The folder, limit, use and reclaimable part of that use, in control groups of version 2 and 1.
_CONTROL_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def budget(memory: float | str | None = None) -> int:
    """Bytes, from a number or a text such as "4GB"; by default a safe share of what is available."""
    return int(available() * DEFAULT_MEMORY_SHARE) if memory is None else parse_size(memory)


def parse_size(memory: float | str) -> int:
    """
    >>> parse_size("1.5 GB")
    1610612736
    """
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d\d?)?) *([kmgt]?)(?:i?b)?", str(memory).strip().lower())
    size = float(match[1]) * _UNITS[match[2]] if match else 0
    if not 1 <= size < float("inf"):
        raise QuestionError(f"{memory!r} is not an amount of memory", hint="write it like 500MB or 4GB")
    return int(size)


def show_size(size: float) -> str:
    for unit in ("bytes", "KB", "MB", "GB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1024
    return f"{size:.3g} TB"


def available() -> int:
    """Bytes free for this process: the least that the machine, its container and its own limits leave."""
    import psutil

    room = [psutil.virtual_memory().available, *_container_room()]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        used = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit = process.rlimit(resource)[0]
            if limit != psutil.RLIM_INFINITY:
                room.append(limit - taken)
    return max(0, min(room))


def _container_room() -> list[int]:
    """What is left under the limit of each control group that holds this process."""
    groups = {Path(line.split(":", 2)[2].lstrip("/")) for line in _read(_MEMBERSHIP).splitlines()}
    room = []
    for group in groups.union(*(group.parents for group in groups)):
        for controller, limit_file, use_file, reclaimable in _CONTROL_FILES:
            folder = _CONTROL_GROUPS / controller / group
            limit, use = _read(folder / limit_file), _read(folder / use_file)
            if limit.isdigit() and use.isdigit():
                statistics = dict(line.split() for line in _read(folder / "memory.stat").splitlines())
                room.append(int(limit) - int(use) + int(statistics.get(reclaimable, 0)))
    return room


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError as error:
        if error.errno is None:  # no fault of the file's, but a signal handler's TimeoutError
            raise
        return ""
