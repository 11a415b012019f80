"""Where a model's batches run: in this process, or on a Dask cluster. The batches are the same either way."""

import io
import pickle
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

from pydantic import Field

from reportgen.errors import InputError
from reportgen.settings import Settings

T = TypeVar("T")
R = TypeVar("R")

_BATCHES_AHEAD = 3
"""For each of the cluster's threads: enough to keep it busy, and few enough to bound memory."""


class Compute(Settings):
    scheduler: str | None = None
    """The address of a Dask scheduler. Default: in Python the active Client, and otherwise this machine alone."""
    timeout: float = Field(10, gt=0)
    """Seconds to wait for the scheduler, and for a first worker."""


class _Cluster:
    """A Dask cluster. `shared` are the model and its parts: each worker gets them once, and tasks refer to them."""

    def __init__(self, client: Any, shared: Sequence[Any], timeout: float) -> None:
        import cloudpickle

        self._client = client
        self._timeout = timeout
        self._places = {id(part): place for place, part in enumerate(shared)}
        # A task and not scattered data, so that the scheduler can make it again if its worker dies.
        self.shared = self._submit("model", pickle.loads, cloudpickle.dumps(list(shared)))

    def _submit(self, name: str, *call: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(*call, key=f"{name}-{uuid4().hex}")

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        task = partial(_apply, _pickled(function, self._places))
        ahead = _BATCHES_AHEAD * max(sum(self._client.nthreads().values()), 1)
        waiting: deque[Any] = deque()
        for item in items:
            waiting.append(self._submit("batch", task, self.shared, item))
            if len(waiting) >= ahead:
                yield self._result(waiting.popleft())
        while waiting:
            yield self._result(waiting.popleft())

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(self._timeout)
            except TimeoutError:
                if future.done():
                    return future.result()
                if not self._client.nthreads():
                    raise ConnectionError("the Dask cluster has no workers left") from None


def _pickled(function: Callable[..., Any], places: dict[int, int]) -> bytes:
    """A function's pickle, in which each shared object is only its place among them. `places` goes by `id`."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, item: Any) -> int | None:
            return places.get(id(item))

    packed = io.BytesIO()
    Pickler(packed).dump(function)
    return packed.getvalue()


def _apply(packed: bytes, shared: list[Any], item: Any) -> Any:
    """What a pickled function gives for an item, on a worker that holds the shared objects."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return shared[place]

    function = Unpickler(io.BytesIO(packed)).load()
    return function(item)


_cluster: ContextVar[_Cluster | None] = ContextVar("cluster", default=None)


def has_cluster() -> bool:
    return _cluster.get() is not None


def spread(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, over the cluster if one is in use."""
    cluster = _cluster.get()
    if cluster is None:
        return map(function, items)
    return cluster.map(function, items)


def spread_or_share(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map` for long jobs: over the cluster if one is in use, and otherwise in a thread for each core."""
    from joblib import cpu_count
    from threadpoolctl import threadpool_limits

    threads = min(cpu_count(), len(items))
    if has_cluster() or threads < 2:
        yield from spread(function, items)
        return
    # Each job's own threads get a share of the cores. OpenMP's limit is each thread's own, and BLAS's is shared.
    share = cpu_count() // threads
    pool = ThreadPoolExecutor(threads, initializer=threadpool_limits, initargs=(share, "openmp"))
    try:
        with threadpool_limits(share, "blas"):
            yield from pool.map(function, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def computing(settings: Compute, shared: Sequence[Any]) -> Iterator[None]:
    """Use the cluster that the settings name, or the active one, for whatever `spread` is given."""
    with _client(settings) as client:
        cluster = _join(client, shared, settings) if client and shared else None
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


@contextmanager
def _client(settings: Compute) -> Iterator[Any]:
    if settings.scheduler is None:
        # With no import of distributed there can be no Client, and importing it is slow.
        distributed = sys.modules.get("distributed")
        try:
            active = distributed and distributed.default_client()
        except ValueError:
            active = None
        yield active
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask: pip install distributed", key="compute.scheduler") from None
    try:
        client = Client(settings.scheduler, timeout=settings.timeout, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"no Dask scheduler answered at {settings.scheduler} within {settings.timeout:g} s. Check the address "
            "and that `dask scheduler` is running, or leave `compute` out to use this machine.",
            key="compute.scheduler",
        ) from None
    with client:
        yield client


def _join(client: Any, shared: Sequence[Any], settings: Compute) -> _Cluster:
    try:
        client.wait_for_workers(1, settings.timeout)
    except TimeoutError:
        raise InputError("the Dask scheduler has no workers. Start some with `dask worker`.", key="compute") from None
    try:
        cluster = _Cluster(client, shared, settings.timeout)
        if error := cluster.shared.exception():
            raise error
    except Exception as error:
        raise InputError(
            f"the Dask workers cannot load the model ({type(error).__name__}: {error}). "
            "They need reportgen, the model's libraries and your own modules, in the versions used here.",
            key="compute",
        ) from error
    return cluster
