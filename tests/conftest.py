import os
import shutil
from pathlib import Path

import miniatures
import pytest
from hypothesis import settings

# The tests run in parallel, so OpenMP and BLAS threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
ROOT = Path(__file__).parents[1]
settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Start the longest files first, so that no worker is left alone with one at the end."""
    first_files = ["test_walk_through", "test_adapting", "test_long_runs", "test_training", "test_cluster"]
    rank_by_file = {name: rank for rank, name in enumerate(first_files)}
    items.sort(key=lambda item: rank_by_file.get(item.path.stem, len(first_files)))


def shared(name):
    path = ROOT.parent / "shared" / name
    if not path.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the folder ../shared/{name}")
    return path


@pytest.fixture(scope="session", autouse=True)
def nobody_enrolled(tmp_path_factory):
    os.environ["EYELINE_PEOPLE"] = str(tmp_path_factory.mktemp("people"))


@pytest.fixture(scope="session")
def room():
    return miniatures.Room(ROOT / "examples")


@pytest.fixture(scope="session")
def gafa(room, tmp_path_factory):
    return miniatures.write_gafa(room, tmp_path_factory.mktemp("gafa"))


@pytest.fixture(scope="session")
def gaze360(room, tmp_path_factory):
    return miniatures.write_gaze360(room, tmp_path_factory.mktemp("gaze360"))


@pytest.fixture(scope="session")
def real():
    return shared("data")


@pytest.fixture(scope="session")
def assets_folder():
    return shared("render/assets")


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    return path


@pytest.fixture(scope="session")
def released():
    """Files that released versions wrote; see the README there."""
    return ROOT / "tests/released"
