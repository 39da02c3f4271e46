"""The command that runs the experiment's server."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from os import PathLike
from pathlib import Path

from ponder.runtime import server as serving
from ponder.runtime.extras import require
from ponder.study.design.folder import DATABASE, Study
from ponder.study.server.jspsych import read_cached, read_installed
from ponder.study.store import ResponseStore

DEFAULT_PORT = 8800


def serve(
    study: Study,
    *,
    host: str = serving.LOOPBACK,
    port: int = DEFAULT_PORT,
    jspsych: str | PathLike[str] | None = None,
    announce: Callable[[str], None] = print,
) -> None:
    """Serve a `study` at this `host` and `port` until interrupted. `announce` is called with its address.

    `jspsych` is the folder of an npm install to serve jsPsych from. Without it, npm fetches jsPsych once
    into the user's cache.
    """
    require("fastapi", "study")
    from ponder.study.server.app import create_app

    installed = read_cached() if jspsych is None else read_installed(Path(jspsych))
    with closing(ResponseStore(study.folder / DATABASE)) as store:
        serving.serve(create_app(study, store, installed), host, port, announce, "study")
