"""Runs independent jobs on local processes or on a Dask cluster. A job that kills its worker fails alone."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Generic, NamedTuple, TypeVar

from gaspath.domain.errors import GaspathError, InputError, MissingExtraError
from gaspath.runner.process import ONE_BLAS_THREAD, collect_garbage_seldom

Job = TypeVar("Job")
Result = TypeVar("Result")

# One job fills one core, so threads inside it would only fight the other jobs.
_ONE_THREAD = ONE_BLAS_THREAD | {"POLARS_MAX_THREADS": "1"}
_CONNECT_SECONDS = 10
_WORKER_WAIT_SECONDS = 60
_DIED = "Its worker process died, perhaps for lack of memory."


class Done(NamedTuple, Generic[Job, Result]):
    job: Job
    result: Result | None
    failure: str = ""  # why there is no result


def run_locally(
    work: Callable[[Job], Result],
    jobs: Sequence[Job],
    workers: int | None,
    tidy: Callable[[Job], None] = lambda _: None,
) -> Generator[Done[Job, Result], None, None]:
    """Each process is a pool of its own: a shared pool that loses one process fails every job in flight.

    Closing the generator kills the workers. `tidy` is called for each job whose worker was killed or died.
    """
    from joblib import cpu_count
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    def new_pool() -> Any:
        return ProcessPoolExecutor(max_workers=1, initializer=collect_garbage_seldom, env=_ONE_THREAD)

    waiting = list(reversed(jobs))
    idle = [new_pool() for _ in range(min(workers or cpu_count(), len(jobs)))]
    running: dict[Future[Result], tuple[Job, Any]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                job, pool = waiting.pop(), idle[-1]  # it stays listed meanwhile, since starting it may be interrupted
                running[pool.submit(work, job)] = job, pool
                idle.pop()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool = running[future]
                died = isinstance(future.exception(), BrokenProcessPool)
                idle.append(new_pool() if died else pool)
                del running[future]
                if died:
                    tidy(job)
                yield Done(job, None, _DIED) if died else Done(job, future.result())
    finally:
        for pool in [*idle, *(pool for _, pool in running.values())]:
            pool.shutdown(kill_workers=bool(running or waiting))
        for job, _ in running.values():
            tidy(job)


def run_on_cluster(
    work: Callable[[Job], Result], jobs: Sequence[Job], scheduler: str
) -> Generator[Done[Job, Result], None, None]:
    """The scheduler gives the jobs of a lost worker to the others, and gives up on one that keeps killing them."""
    with _connect(scheduler) as client:
        from distributed import KilledWorker, as_completed

        futures = dict(zip(client.map(work, jobs, pure=False), jobs, strict=True))
        # It would else wait in the loop of a caller's own client, and a result that a worker lost could not be fetched.
        for future in as_completed(futures, loop=client.loop):
            if future.cancelled():
                raise GaspathError(f"The Dask scheduler at {scheduler} was lost. Run again: finished units are kept.")
            try:
                yield Done(futures[future], future.result())
            except KilledWorker:
                yield Done(futures[future], None, _DIED)
            future.release()


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise MissingExtraError("A Dask cluster", "cluster") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError:
        raise InputError(f"{scheduler}: this is not a scheduler's address. Write tcp://HOST:PORT.") from None
    except OSError:
        raise GaspathError(f"No Dask scheduler answers at {scheduler}. Start one with: dask scheduler") from None
    try:
        client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
    except TimeoutError:
        client.close()
        raise GaspathError(f"The Dask scheduler has no workers. Start one with: dask worker {scheduler}") from None
    return client
