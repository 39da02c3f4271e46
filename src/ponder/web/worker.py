"""Inside a worker process: take a job, run it on its model, send back the reply."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_bool
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import ponder
from ponder.errors import ImpossibleEvidence, PonderError, TooLarge
from ponder.limits import MAX_OPEN_MODELS
from ponder.web.jobs.models import OpenModel
from ponder.web.replies import Failure, Reply, Upload


class WorkerJob(NamedTuple):
    """`function(opened, **arguments)`, or `function(**arguments)` if there is no source."""

    function: Callable[..., object]
    arguments: dict[str, Any]
    source: Upload | None = None


def work(connection: Connection, memory: int, warm: c_bool) -> None:
    """Each reply comes with the ids of the models that are open here, whose bytes need not be sent again."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    threading.Thread(target=_warm_up, args=(warm,), daemon=True).start()
    open_models: dict[str, OpenModel] = {}
    with suppress(EOFError, ConnectionError), ponder.spending(memory=memory):
        while True:
            connection.send((_reply(connection.recv(), open_models), list(open_models)))


def _warm_up(warm: c_bool) -> None:
    try:
        ponder.warm_up()
    finally:
        warm.value = True


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _reply(job: WorkerJob, open_models: dict[str, OpenModel]) -> Reply:
    try:
        if job.source is None:
            return Reply.of(job.function(**job.arguments))
        opened = _open(job.source, open_models)
        try:
            return Reply.of(job.function(opened, **job.arguments))
        except ImpossibleEvidence as error:
            return Reply.refusing(
                error, **opened.locate_conflict(error.conflict, job.arguments.get("given", ()))
            )
    except PonderError as error:
        return Reply.refusing(error)
    except MemoryError:
        return Reply.refusing(TooLarge("the work needs more memory than there is"))
    except Exception as error:
        traceback.print_exc()
        return Reply.refusing(
            Failure(f"Ponder failed with {type(error).__name__}", hint="see the server's log")
        )


def _open(source: Upload, open_models: dict[str, OpenModel]) -> OpenModel:
    opened = open_models[source.id] = (
        open_models.pop(source.id) if source.id in open_models else OpenModel(source)
    )
    if len(open_models) > MAX_OPEN_MODELS:
        del open_models[next(iter(open_models))]
    return opened
