"""Holds the figures of docs/accuracy.md on the public sets, as bench/accuracy.py scores them.

Another seed, processor or harmless change of code moves these figures a little. So each limit lies
somewhat beyond the worst figure that eight seeds gave, or beyond the one figure that is documented.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

SCORER = Path(__file__).parents[2] / "bench" / "accuracy.py"
FOUNTAIN, CASTLE = "fountain-P11", "castle-P30"
TRUE_FOCAL_PX = 2762
CALIBRATED = ("--camera-model=PINHOLE", "--camera-params=2759.48,2764.16,1521.19,1007.31")


class Limits(NamedTuple):
    min_pose_auc: float
    max_false_pairs: int
    min_good_pairs: int
    min_precision: float
    min_correct_inliers: int


def score(database, truth):
    printed = subprocess.check_output([sys.executable, SCORER, database, truth], text=True)
    return {key: float(value) for key, value in (word.split("=") for word in printed.split())}


def assert_within(figures, limits):
    assert figures["pose_auc5"] >= limits.min_pose_auc, figures
    assert figures["false_pairs"] <= limits.max_false_pairs, figures
    assert figures["good_pairs"] >= limits.min_good_pairs, figures
    assert figures["precision"] >= limits.min_precision, figures
    assert figures["correct"] >= limits.min_correct_inliers, figures


@pytest.fixture(scope="module")
def run(tiepoint):
    """Runs a job on the CPU that publishes every inlier, and returns its summary."""

    def run_job(photos, database, *options):
        options = "--device=cpu", "--tie-points=0", "--json", "--quiet", *options
        done = tiepoint("run", photos, database, *options)
        return json.loads(done.stdout)

    return run_job


@pytest.fixture(scope="module")
def matched(run, data, tmp_path_factory):
    """Returns a set's database with no intrinsics and no guided matches, and its job's summary.

    Each set is extracted and matched once, which is most of what these tests cost. Read-only.
    """
    made = {}

    def database_of(name):
        if name not in made:
            database = tmp_path_factory.mktemp(name) / "scene.db"
            made[name] = database, run(data / name / "images", database, "--no-guided")
        return made[name]

    return database_of


@pytest.mark.parametrize(
    ("name", "limits"),
    [
        (FOUNTAIN, Limits(0.900, 0, 53, 0.998, 114_000)),
        (CASTLE, Limits(0.475, 4, 237, 0.992, 260_500)),
    ],
)
def test_two_view_geometry_with_no_intrinsics(matched, data, name, limits):
    database, summary = matched(name)
    assert_within(score(database, data / name / "cameras.txt"), limits)
    (camera,) = summary["cameras"]
    assert camera["params"][0] == pytest.approx(TRUE_FOCAL_PX, rel=0.01)


@pytest.mark.parametrize(
    ("name", "guided", "limits"),
    [
        (FOUNTAIN, "--no-guided", Limits(0.955, 0, 53, 0.998, 114_000)),
        (FOUNTAIN, "--guided", Limits(0.958, 0, 53, 0.997, 149_000)),
        (CASTLE, "--no-guided", Limits(0.517, 4, 237, 0.996, 260_500)),
        (CASTLE, "--guided", Limits(0.517, 4, 237, 0.993, 447_000)),
    ],
)
def test_calibrated_two_view_geometry(run, matched, data, db, name, guided, limits):
    shutil.copy(matched(name)[0], db)
    done = run(data / name / "images", db, *CALIBRATED, guided)["done"]
    assert (done["images_extracted"], done["pairs_matched"]) == (0, 0)
    assert_within(score(db, data / name / "cameras.txt"), limits)


def test_calibrated_two_view_geometry_with_surf(run, data, db):
    run(data / FOUNTAIN / "images", db, *CALIBRATED, "--features=surf")
    figures = score(db, data / FOUNTAIN / "cameras.txt")
    assert_within(figures, Limits(0.900, 1, 51, 0.994, 103_500))


# Raw matches do not depend on the seed, so these limits allow only for another processor.
@pytest.mark.parametrize(
    ("sequence", "min_correct", "min_precision"),
    [("graf", 2160, 0.842), ("boat", 6790, 0.970), ("leuven", 6770, 0.977)],
)
def test_raw_matches_of_an_oxford_sequence(run, data, db, sequence, min_correct, min_precision):
    folder = data / "oxford-affine" / sequence
    run(folder, db, "--no-guided")
    figures = score(db, folder)
    assert figures["correct"] >= min_correct, figures
    assert figures["precision"] >= min_precision, figures
