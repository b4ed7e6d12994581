import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from databases import content
from PIL import Image

BUILD = Path(os.environ.get("TIEPOINT_BUILD", Path(__file__).parents[1] / "build")).resolve()
sys.path.append(str(BUILD / "python"))


def skip_if_libheif_was_missed(done):
    if "built without libheif" in done.stderr:
        pytest.skip("this build has no libheif")


@pytest.fixture(scope="session")
def program():
    return BUILD / "tiepoint"


@pytest.fixture(scope="session")
def tiepoint(program):
    """Runs the program, checks its exit status and returns what it printed."""

    def run(*words, status=0, **options):
        done = subprocess.run([program, *words], capture_output=True, text=True, **options)
        skip_if_libheif_was_missed(done)
        assert done.returncode == status, done.stderr
        return done

    return run


def render(out, *options):
    subprocess.run([BUILD / "tiepoint-render", out, *options], check=True)
    return out


@pytest.fixture(scope="session")
def rendered(tmp_path_factory):
    """Six photos of the rendered hall, with a focal length of 576 px. Read-only."""
    return render(tmp_path_factory.mktemp("rendered"), "--images=6", "--width=640") / "images"


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("TIEPOINT_DATA"):
        pytest.skip("TIEPOINT_DATA is not set")
    return Path(os.environ["TIEPOINT_DATA"])


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Eight quick photos of the rendered hall, 320x240. Read-only."""
    return render(tmp_path_factory.mktemp("small"), "--images=8", "--width=320") / "images"


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """A folder of `images`, 100 shuffled crops of a ground, and their `overlaps.txt`. Read-only."""
    return render(tmp_path_factory.mktemp("survey"), "--survey", "--images=100", "--width=240")


@pytest.fixture(scope="session")
def rendered_rig(tmp_path_factory):
    """Six frames of the rendered rig, whose three cameras share nothing. Read-only."""
    return render(tmp_path_factory.mktemp("rig"), "--scene=rig", "--images=18", "--width=320")


@pytest.fixture
def photos(small, tmp_path):
    """The first four of those, to change."""
    (tmp_path / "photos").mkdir()
    for photo in sorted(small.iterdir())[:4]:
        shutil.copy(photo, tmp_path / "photos")
    return tmp_path / "photos"


@pytest.fixture
def db(tmp_path):
    return tmp_path / "scene.db"


@pytest.fixture
def job(tiepoint, photos, db):
    """Runs a job on `photos` and `db`, on the CPU. Returns its summary, with what it said."""

    def run(*words, command="run", database=db, **options):
        places = (photos, database) if command in ("run", "extract") else (database,)
        done = tiepoint(
            command, *places, "--json", "--device=cpu", *words, errors="replace", **options
        )
        summary = json.loads(done.stdout)
        counts = summary.get("done", {})
        work = tuple(
            counts.get(key) for key in ("images_extracted", "pairs_matched", "pairs_checked")
        )
        return summary | {"said": done.stderr, "work": work}

    return run


@pytest.fixture
def fresh(job, tmp_path):
    """The content of a new database of `photos`."""

    def run(*words, **options):
        (tmp_path / "fresh.db").unlink(missing_ok=True)
        job(*words, database=tmp_path / "fresh.db", **options)
        return content(tmp_path / "fresh.db")

    return run


@pytest.fixture(scope="session")
def decode(program):
    """Returns what Tiepoint reads from a file's bytes, or the cause if `fails`."""

    def run(content, fails=False):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "file").write_bytes(content)
            words = [program.with_name("tiepoint-decode"), folder / "file", folder]
            done = subprocess.run(words, capture_output=True, text=True)
            skip_if_libheif_was_missed(done)
            assert done.returncode == int(fails), done.stderr
            assert done.stderr.count("\n") == int(fails), "a library printed " + done.stderr
            if fails:
                return done.stderr
            images = {path.stem: np.array(Image.open(path)) for path in folder.glob("*.p?m")}
            return SimpleNamespace(**{"opacity": None, **images}, tags=json.loads(done.stdout))

    return run
