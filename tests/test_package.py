import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gaspath

HEAVY = {"numpy", "numba", "polars", "pandas", "scipy", "sklearn", "plotly", "pyagrum", "sqlalchemy", "jinja2", "flask"}
COMMANDS = [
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
]


def python(*arguments, **environment):
    return subprocess.run([sys.executable, *arguments], capture_output=True, env=os.environ | environment, check=False)


@pytest.mark.parametrize(
    "arguments",
    [
        ("-c", "import gaspath"),
        ("-m", "gaspath", "--help"),
        ("-m", "gaspath", "watch", "-h"),
        ("-m", "gaspath", "--version"),
    ],
    ids=" ".join,
)
def test_no_heavy_library_is_loaded_to_start(arguments):
    done = python("-X", "importtime", *arguments)
    loaded = set(re.findall(r"\| +(\w+)", done.stderr.decode()))
    assert done.returncode == 0
    assert "gaspath" in loaded
    assert loaded & HEAVY == set()


def test_help_lists_the_commands_in_order_of_use_on_a_narrow_console():
    done = python("-m", "gaspath", "--help", PYTHONIOENCODING="cp437", NO_COLOR="1", TERM="dumb")
    assert re.findall(r"^\W (\w+) ", done.stdout.decode("cp437").split("Commands")[1], re.MULTILINE) == COMMANDS


def test_version():
    assert python("-m", "gaspath", "--version").stdout.decode().split() == ["gaspath", gaspath.__version__]


def test_a_mistake_gets_one_line_and_status_2(tmp_path):
    done = python("-m", "gaspath", "init", str(tmp_path / "турбина.csv"), PYTHONIOENCODING="cp1252")
    assert done.returncode == 2
    assert done.stderr.decode("cp1252").strip().endswith(".csv: no such file.")
    assert len(done.stderr.splitlines()) == 1


def test_what_public_functions_return_is_public():
    public = [getattr(gaspath, name) for name in gaspath.__all__]
    known = {item.__name__ for item in public} | {"None", "DataFrame"}
    for function in filter(inspect.isfunction, public):
        assert function.__doc__, function
        assert set(re.findall(r"\b[A-Z]\w+", str(function.__annotations__["return"]))) <= known, function


def test_every_public_name_is_documented():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    assert [name for name in gaspath.__all__ if not re.search(rf"`(list\[)?{name}\b", page)] == []


def test_ctrl_c_that_the_compiler_turns_into_an_error_shows_no_traceback():
    script = """
import signal, sys
from gaspath.cli.main import main
from gaspath.runner import init

def as_numba_does(*_, **__):
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise RuntimeError("no compiled object yet")

signal.signal(signal.SIGINT, signal.default_int_handler)
init.init, sys.argv[1:] = as_numba_does, ["init", "export.csv"]
main()
"""
    done = python("-c", script)
    assert (done.returncode, done.stderr) == (130, b"")


def test_a_missing_extra_is_named_with_its_command():
    done = python("-c", "import sys; sys.modules['asyncua'] = None; import gaspath.live.sources.opcua")
    assert done.stderr.decode().strip().endswith('pip install ".[opcua]"')


def test_a_class_name_means_one_thing():
    homes = {}
    for path in Path(gaspath.__file__).parent.rglob("*.py"):
        for name in re.findall(r"^class (\w+)", path.read_text("utf-8"), re.MULTILINE):
            homes.setdefault(name, []).append(f"{path.parent.name}/{path.name}")
    assert len(homes) > 100
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
