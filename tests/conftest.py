import os
from pathlib import Path

import pytest
from hypothesis import settings

from gaspath.runner.process import ONE_BLAS_THREAD, collect_garbage_seldom
from tests.chromium import browser, chromium  # noqa: F401

# The workers fill the cores, so BLAS's threads would only spin. NumPy reads this when it is first imported.
os.environ.update(ONE_BLAS_THREAD)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command that a test starts compiles the whole package
collect_garbage_seldom()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of reference data beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data (../shared/data) is not beside this checkout")
    return folder
