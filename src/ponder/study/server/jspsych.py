"""The pinned jsPsych files, and where the page gets them."""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path
from typing import NamedTuple

from ponder.errors import Place, PonderError

CDN = "https://cdn.jsdelivr.net/npm/"
_SCRIPT = "dist/index.browser.min.js"


class Asset(NamedTuple):
    package: str
    version: str
    file: str
    integrity: str

    @property
    def path(self) -> str:
        return f"{self.package}@{self.version}/{self.file}"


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


def install_command() -> str:
    return "npm install " + " ".join(dict.fromkeys(f"{asset.package}@{asset.version}" for asset in ASSETS))


def read_installed(folder: Path) -> dict[str, bytes]:
    """The pinned files, by path, from `node_modules` or the folder that holds it."""
    modules = folder / "node_modules" if (folder / "node_modules").is_dir() else folder
    contents = {}
    for asset in ASSETS:
        source = modules / asset.package / asset.file
        content = source.read_bytes() if source.is_file() else b""
        if asset.integrity != "sha384-" + base64.b64encode(hashlib.sha384(content).digest()).decode():
            problem = (
                f"this is not the file of version {asset.version}" if content else "there is no such file"
            )
            raise PonderError(problem, Place(file=str(source)), f"run: {install_command()}")
        contents[asset.path] = content
    return contents
