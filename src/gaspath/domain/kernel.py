"""The decorators for compiled loops."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.typing.templates import infer_global

Function = TypeVar("Function", bound=Callable[..., object])

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (gaspath[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_DIGITS = 16
_MOST_FOLDERS = 200  # an installation has about twenty


def _record_symbol(record: numba.types.Record) -> tuple[str, tuple[str]]:
    return "Record", (hashlib.sha256(record.name.encode()).hexdigest()[:_DIGITS],)


# Numba numbers record types in the order in which a process meets them. Kernels that two processes have cached for
# rings of two sizes would then share a symbol, and a third process would run one's code on the other's records.
numba.types.Record.mangling_args = property(_record_symbol)


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: object, context: object) -> object:
        """Numba would first set up its whole compiler, which costs every run a third of a second."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile with Numba, cached per user so that a read-only package folder does no harm."""
    dispatcher = numba.njit(error_model="numpy", nogil=True, no_cfunc_wrapper=True)(function)
    if folder := cache_folder(function.__module__):
        # Numba's own folder goes stale, silently, when a callee in another file changes.
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher._cache = _Cache(function)
        finally:
            numba.config.CACHE_DIR = previous
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """For a long function that only kernels call. It is cached as part of them. To Python it stays as it is."""
    return _for_kernels(function, forceinline=False)


def inlined(function: Function) -> Function:
    """As `compiled`, for a short function, whose code takes the place of each call."""
    return _for_kernels(function, forceinline=True)


def _for_kernels(function: Function, forceinline: bool) -> Function:
    # Numba's register_jitable does the same, but compiles the function anew for callers with other options.
    jit = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=forceinline)
    infer_global(function, numba.types.Dispatcher(dispatcher := jit(function)))
    function.__dict__["dispatcher"] = dispatcher  # the type holds only a weak reference
    return function


@cache
def cache_folder(module: str) -> Path | None:
    """Where a module's compiled code is kept, if this user can write anywhere."""
    folder = platformdirs.user_cache_path("gaspath", appauthor=False) / _digest(module)
    try:
        is_new = not folder.is_dir()
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)  # marks it as in use
    except OSError:
        return None
    if is_new:
        _drop_least_used(folder.parent)
    return folder


def _drop_least_used(root: Path) -> None:
    with suppress(OSError):  # another process may be doing the same
        ours = [folder for folder in root.glob("[0-9a-f]" * _DIGITS) if folder.is_dir()]
        for folder in sorted(ours, key=lambda folder: folder.stat().st_mtime)[:-_MOST_FOLDERS]:
            shutil.rmtree(folder, ignore_errors=True)


def _digest(module: str) -> str:
    """Names one installation of a module and of all that it imports from this package."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in sources and (found := _source(name)):
            sources[name], imported = found
            waiting += imported
    return hashlib.sha256(repr((_SOURCE_ROOT, sorted(sources.items()))).encode()).hexdigest()[:_DIGITS]


@cache
def _source(module: str) -> tuple[str, list[str]] | None:
    """Its text, and the names that it imports from this package, which may be modules. None if it is no module."""
    path = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return None
    text, imported = path.read_text("utf-8"), []
    for parent, members in _IMPORT.findall(text):
        imported += [parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))]
    return text, imported
