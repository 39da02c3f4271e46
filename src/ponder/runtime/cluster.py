"""One ordered map, run in this process or on a Dask cluster."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from threading import Event
from time import monotonic
from typing import TYPE_CHECKING, Generic, TypeVar

from ponder.errors import PonderError
from ponder.runtime.budget import Scheduler
from ponder.runtime.extras import require

if TYPE_CHECKING:
    from distributed import Client, Future

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
WORKER_SECONDS = 30
_TASKS_PER_THREAD = 2
_RECOUNT_SECONDS = 0.2


def ordered_map(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Iterable[Item],
    scheduler: Scheduler = None,
) -> Generator[Result, None, None]:
    """`function(shared, item)` for each item, in order, with only a few items in flight at a time.

    `scheduler` is None for a plain loop, or a Dask client, or a scheduler's address. On a cluster the
    arguments must pickle, `shared` travels to each worker once, and a lost worker's tasks are run again.
    """
    if scheduler is None:
        for item in items:
            yield function(shared, item)
        return
    with _connected(scheduler) as client:
        # Scattered data dies with its worker, whereas a task's result can be made again.
        common = client.submit(_Parcel(shared).open, pure=False)
        waiting, running = iter(items), deque[tuple["Future", Event]]()
        window, counted_at = 0, -math.inf
        try:
            while True:
                if monotonic() - counted_at >= _RECOUNT_SECONDS:  # workers may join at any time
                    window = _TASKS_PER_THREAD * max(1, sum(client.nthreads().values())) + 1
                    counted_at = monotonic()
                for item in islice(waiting, max(0, window - len(running))):
                    running.append(_watched(client.submit(_Parcel(item).apply, function, common, pure=False)))
                if not running:
                    return
                future, ended = running[0]
                if ended.wait(_RECOUNT_SECONDS) or future.done():
                    yield running.popleft()[0].result()
        finally:
            client.cancel([*(future for future, _ in running), common])


def _watched(future: Future) -> tuple[Future, Event]:
    ended = Event()
    future.add_done_callback(lambda _: ended.set())
    return future, ended


class _Parcel(Generic[Item]):
    """Hides a value from Dask, which would search tuples and lists for tasks and rebuild them."""

    def __init__(self, content: Item) -> None:
        self.content = content

    def open(self) -> Item:
        return self.content

    def apply(self, function: Callable[[Shared, Item], Result], shared: Shared) -> Result:
        return function(shared, self.content)


@contextmanager
def _connected(scheduler: Client | str) -> Iterator[Client]:
    if not isinstance(scheduler, str):
        yield scheduler
        return
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PonderError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise PonderError(f"the Dask scheduler at {scheduler} has no workers") from None
        yield client
