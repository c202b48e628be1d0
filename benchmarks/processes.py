"""The time and memory of other processes, with their workers, sampled from outside."""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import psutil

_SAMPLE_SECONDS = 0.02
_SAMPLES_A_SEARCH = 12  # finding the workers reads the whole process table
COLUMNS = ("Wall, s", "CPU, s", "Peak, MB")


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of all its processes together


def run_gaspath(*arguments: object, folder: Path | None = None, env: Mapping[str, str] | None = None) -> Run:
    return run_python("-m", "gaspath", *arguments, folder=folder, env=env)


def run_python(
    *arguments: object, folder: Path | None = None, env: Mapping[str, str] | None = None, python: str = sys.executable
) -> Run:
    """A whole process, from the start of Python to its exit."""
    command = [python, *map(str, arguments)]
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(command, stdout=output, stderr=output, cwd=folder, env={**os.environ, **(env or {})})
        run = _follow(process, lambda: process.poll() is not None)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"{' '.join(command[1:])} failed:\n{output.read().decode(errors='replace')}")
    return run


class Worker:
    """A new Python process in which calls are measured one after another, free of this one's imports and memory."""

    def __enter__(self) -> Self:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._process = psutil.Process(self._pool.submit(os.getpid).result())
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._process.children(recursive=True):  # idle workers would hold up the exit for minutes
            with suppress(psutil.NoSuchProcess):
                child.terminate()
        self._pool.shutdown()

    def run(self, function: Callable[..., object], *arguments: object) -> Run:
        before = _cpu_times(_family(self._process))
        future = self._pool.submit(_wall_seconds, function, *arguments)
        run = _follow(self._process, future.done)
        return Run(future.result(), run.cpu_seconds - sum(before.values()), run.peak_mb)


def _wall_seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def _family(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def _cpu_times(family: list[psutil.Process]) -> dict[int, float]:
    times = {}
    for member in family:
        with suppress(psutil.NoSuchProcess):
            times[member.pid] = sum(member.cpu_times()[:2])
    return times


def _follow(process: psutil.Process, finished: Callable[[], bool]) -> Run:
    start, peak, cpu, samples, over = time.perf_counter(), 0, {}, 0, False
    while not over:
        if samples % _SAMPLES_A_SEARCH == 0:
            family = _family(process)
        time.sleep(_SAMPLE_SECONDS)
        samples, memory = samples + 1, 0
        cpu |= _cpu_times(family)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                memory += member.memory_info().rss
        peak, over = max(peak, memory), finished()
    return Run(time.perf_counter() - start, sum(cpu.values()), peak / 1e6)
