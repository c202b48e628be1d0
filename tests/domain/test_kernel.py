import os
import subprocess
import sys

import pytest

from gaspath.domain import kernel


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel.platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    kernel.cache_folder.cache_clear()
    yield tmp_path / "cache"
    kernel.cache_folder.cache_clear()


def double(x):
    return 2 * x


def test_compiled_code_is_kept_for_the_user(root):
    assert kernel.kernel(double)(2) == 4
    assert len(list(root.rglob("*.nbc"))) == 1


def test_a_user_without_a_writable_home_can_still_compile(root):
    root.write_text("a file, in which no folder can be made")
    assert kernel.kernel(double)(2) == 4


def test_the_folders_used_longest_ago_are_dropped(root, monkeypatch):
    monkeypatch.setattr(kernel, "_MOST_FOLDERS", 3)
    used = kernel.cache_folder("gaspath.engine.gas")
    for age, folder in enumerate([used, root / "other", *(root / f"{n:016x}" for n in range(4))]):
        folder.mkdir(exist_ok=True)
        os.utime(folder, (age, age))
    kernel.cache_folder.cache_clear()
    assert kernel.cache_folder("gaspath.engine.gas") == used
    new = kernel.cache_folder("gaspath.engine.maps")
    assert set(root.iterdir()) == {used, new, root / "other", root / f"{3:016x}"}


def test_kernels_that_two_processes_compile_for_two_records_get_two_symbols(tmp_path):
    """A third process may load both from the cache, and links them by name."""
    (tmp_path / "rings.py").write_text(
        """
import sys
import numpy as np
from gaspath.domain.kernel import kernel

@kernel
def size(records):
    return len(records[0]["readings"])

size(np.ones(1, [("readings", float, int(sys.argv[1]))]))
print(*(compiled.fndesc.mangled_name for compiled in size.overloads.values()))
"""
    )

    def symbol(probes):
        command = [sys.executable, "-c", "import rings", probes]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    assert symbol("6") != symbol("24")


def test_a_cached_kernel_runs_without_the_compiler(tmp_path):
    (tmp_path / "sums.py").write_text(
        """
import math, sys
import numpy as np
from gaspath.domain.kernel import inlined, kernel

@inlined
def grown(x):
    return math.exp(x)

@kernel
def total(count):
    return np.empty(count).size * grown(count - 3.0)

print(total(3), sum(total.stats.cache_hits.values()), "numba.np.linalg" in sys.modules)
"""
    )
    command = [sys.executable, "-c", "import sums"]
    runs = [subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True) for _ in range(2)]
    assert [run.stdout.split() for run in runs] == [["3.0", "0", "True"], ["3.0", "1", "False"]]
