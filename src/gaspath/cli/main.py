"""The `gaspath` command: gathers the sub-commands and turns errors into exit statuses."""

import logging
import os
import re
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from gaspath.cli.commands import (
    alarms,
    capacity,
    diagnose,
    export,
    fleet,
    init,
    performance,
    sensor,
    serve,
    simulate,
    watch,
)
from gaspath.cli.terminal import Notices, printable
from gaspath.domain.errors import GaspathError, InputError
from gaspath.runner.process import ONE_BLAS_THREAD, collect_garbage_seldom

_ORDER = (
    "demo",
    "init",
    "export",
    "diagnose",
    "performance",
    "capacity",
    "watch",
    "fleet",
    "serve",
    "alarms",
    "sensor",
    "simulate",
)
_HELP_OPTIONS = ["--help", "-h"]
_HELP = """Tells you what is wrong with a gas turbine, from the data that it already logs.

\b
See an example:   gaspath demo
Your own unit:    gaspath init export.csv --out unit.toml
                  gaspath diagnose export.csv --unit unit.toml --out results
"""
_EPILOG = (
    "gaspath COMMAND --help lists a command's options. The exit status is 0 when the job was done, faults in the "
    "engine or not; 2 for input that you must mend; 1 otherwise."
)


class _InOrderOfUse(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands, key=_ORDER.index)


app = typer.Typer(
    cls=_InOrderOfUse,
    help=_HELP,
    epilog=_EPILOG,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": _HELP_OPTIONS},
)
for _module in (alarms, capacity, performance, diagnose, export, fleet, init, sensor, serve, simulate, watch):
    app.add_typer(_module.app)


def _show_version(asked: bool) -> None:
    if asked:
        from gaspath import __version__

        print(f"gaspath {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    log = logging.getLogger("gaspath")
    log.setLevel(logging.INFO)
    log.handlers = [Notices()]


def main() -> None:
    """Exit with 0 when the job was done, 2 for input that the user must mend, 130 on Ctrl-C, 1 otherwise."""
    collect_garbage_seldom()
    if not ONE_BLAS_THREAD.keys() & os.environ.keys():
        os.environ.update(ONE_BLAS_THREAD)  # NumPy reads them when it is imported
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    try:
        command = typer.main.get_command(app)
        _unlabel_flags(command)
        # On Windows Typer would expand even quoted patterns, such as --trip "*TRIP*". The readers expand their own.
        command(_arguments(), prog_name="gaspath", windows_expand_args=False)
    except GaspathError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except PermissionError as error:
        # On Windows this is also what a file that is open in Excel gives.
        cure = "Check its permissions, and close it if another program has it open."
        _fail(f"{_described(error)} {cure}", 2)
    except OSError as error:
        _fail(_described(error), 1)
    except MemoryError:
        _fail("There is not enough memory. Give fewer rows at once, or a coarser grid under [time].", 1)


def _arguments() -> list[str]:
    """Windows' shells leave a leading ~ to the program."""
    home = [re.match(r"~[\\/]", word) and sys.platform == "win32" for word in sys.argv]
    return [str(Path(word).expanduser()) if at_home else word for word, at_home in zip(sys.argv, home, strict=True)][1:]


def _interrupt(*_: object) -> NoReturn:
    """Numba's compiler can swallow Ctrl-C, and then fails with an error of its own. That needs no traceback."""
    sys.unraisablehook = lambda _: None
    sys.excepthook = lambda *_: sys.exit(130)
    raise KeyboardInterrupt


def _unlabel_flags(command: Any) -> None:
    """Typer's help shows a flag as `--once <bool>`, which reads as if it took a value."""
    for option in command.get_params(typer.Context(command, help_option_names=_HELP_OPTIONS)):
        if getattr(option, "is_flag", False):
            option.metavar = ""
    for member in getattr(command, "commands", {}).values():
        _unlabel_flags(member)


def _described(error: OSError) -> str:
    path = error.filename2 or error.filename
    return f"{path}: {error.strerror}." if path and error.strerror else f"{error.strerror or error}."


def _fail(message: str, status: int) -> NoReturn:
    print(printable(message), file=sys.stderr)
    sys.exit(status)
