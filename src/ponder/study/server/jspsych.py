"""The pinned jsPsych files, which the user's npm fetches once and the study's own server sends."""

from __future__ import annotations

import base64
import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

from ponder.errors import Place, PonderError
from ponder.runtime.atomic import write_atomically

_NPM_SECONDS = 120
_SCRIPT = "dist/index.browser.min.js"


class Asset(NamedTuple):
    package: str
    version: str
    file: str
    integrity: str

    @property
    def path(self) -> str:
        return f"{self.package}@{self.version}/{self.file}"

    @property
    def archive(self) -> str:
        """The name that `npm pack` gives to the package."""
        return f"{self.package.removeprefix('@').replace('/', '-')}-{self.version}.tgz"

    def matches(self, content: bytes) -> bool:
        return self.integrity == "sha384-" + base64.b64encode(hashlib.sha384(content).digest()).decode()


ASSETS = (
    Asset(
        "jspsych",
        "8.3.0",
        "css/jspsych.css",
        "sha384-+gGUkbtw2BJWSroKW2jzIEXGe7KxdycJ0Bo+CqzpIOSBHOYEHHRWETaV+v2mpdWX",
    ),
    Asset(
        "jspsych", "8.3.0", _SCRIPT, "sha384-PPMNzYQfqrWFhrOxhpwxXmKK+LDH//fBCLsvA/JIRHOfiuOcZ2j8wJhqo87V4R4B"
    ),
    Asset(
        "@jspsych/plugin-html-button-response",
        "2.1.0",
        _SCRIPT,
        "sha384-tPGtXEC8xEbInWvarnxvJ3fyzeXwRDS0QjGUts+TGQ9I8OCxiqsv9lxTS3mEN6um",
    ),
    Asset(
        "@jspsych/plugin-html-slider-response",
        "2.1.0",
        _SCRIPT,
        "sha384-CMS7Zvc8BG4kmvjs8PCxgC0zdlUVXKrUWGh1k7+ssWSo50pA3SeWoWsB1+FWYly5",
    ),
    Asset(
        "@jspsych/plugin-survey-multi-choice",
        "2.2.1",
        _SCRIPT,
        "sha384-F//ncl62Y95Tg5F6mHYrWG6Z/0Jrb3o6gzQaiL3sft30nzLlse1QZkGCUAQwQxcA",
    ),
)
_PACKAGES = tuple(dict.fromkeys(f"{asset.package}@{asset.version}" for asset in ASSETS))
_INSTALL = f"npm install {' '.join(_PACKAGES)}"


def read_installed(folder: Path) -> dict[str, bytes]:
    """The pinned files, by path, from `node_modules` or the folder that holds it."""
    modules = folder / "node_modules" if (folder / "node_modules").is_dir() else folder
    contents = {}
    for asset in ASSETS:
        source = modules / asset.package / asset.file
        content = source.read_bytes() if source.is_file() else b""
        if not asset.matches(content):
            problem = (
                f"this is not the file of version {asset.version}" if content else "there is no such file"
            )
            raise PonderError(problem, Place(file=str(source)), f"run: {_INSTALL}")
        contents[asset.path] = content
    return contents


def read_cached() -> dict[str, bytes]:
    """The pinned files, by path, from the user's cache. It is filled if any is missing or damaged."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ponder", "jspsych")
    files = {asset: cache / asset.path for asset in ASSETS}
    if not all(path.is_file() and asset.matches(path.read_bytes()) for asset, path in files.items()):
        print(f"Fetching jsPsych with npm, once, into {cache}", file=sys.stderr)
        try:
            for asset, content in _fetch().items():
                files[asset].parent.mkdir(parents=True, exist_ok=True)
                write_atomically(files[asset], content)
        except (OSError, KeyError, tarfile.TarError) as error:
            raise PonderError(
                f"jsPsych could not be fetched: {error}",
                hint=f"in an empty folder on any computer, run `{_INSTALL}`; give the folder to --jspsych",
            ) from None
    return {asset.path: path.read_bytes() for asset, path in files.items()}


def _fetch() -> dict[Asset, bytes]:
    """`npm pack` only downloads these packages: it installs no others, and runs none of their code."""
    if not (npm := shutil.which("npm")):
        raise OSError("npm, which comes with Node.js, is not installed")
    command = [npm, "pack", "--ignore-scripts", "--loglevel=error", "--fetch-retries=0", *_PACKAGES]
    contents = {}
    with tempfile.TemporaryDirectory() as scratch:
        try:
            subprocess.run(command, cwd=scratch, capture_output=True, check=True, timeout=_NPM_SECONDS)
        except subprocess.TimeoutExpired:
            raise OSError(f"npm did not finish in {_NPM_SECONDS} seconds") from None
        except subprocess.CalledProcessError as error:
            raise OSError(error.stderr.decode(errors="replace").partition("\n")[0] or "npm failed") from None
        for asset in ASSETS:
            with tarfile.open(Path(scratch, asset.archive)) as archive:
                member = archive.extractfile(f"package/{asset.file}")
                contents[asset] = member.read() if member else b""
            if not asset.matches(contents[asset]):
                raise OSError(f"the registry's {asset.path} does not have the pinned hash")
    return contents
