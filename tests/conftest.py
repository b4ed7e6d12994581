import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("TIEPOINT_BUILD", Path(__file__).parents[1] / "build"))


@pytest.fixture(scope="session")
def program():
    return BUILD / "tiepoint"


@pytest.fixture(scope="session")
def tiepoint(program):
    """Runs the program, checks its exit status and returns what it printed."""

    def run(*words, status=0, **options):
        done = subprocess.run([program, *words], capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    """Six photos of the rendered hall, with a focal length of 576 px. Read-only."""
    out = tmp_path_factory.mktemp("rendered")
    subprocess.run([BUILD / "tiepoint-render", out, "--images=6", "--width=640"], check=True)
    return out / "images"


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("TIEPOINT_DATA"):
        pytest.skip("TIEPOINT_DATA is not set")
    return Path(os.environ["TIEPOINT_DATA"])
