"""The pairing rules, from photos to verified pairs."""

import shutil
import signal
import subprocess
import time

import pytest
from databases import PAIR_BASE, content, ids, sql

RETRIEVAL = ("--pairs=retrieval", "--neighbours=4", "--max-features=400")


def pairs_in(database, least_inliers=0):
    names = {image: name for name, image in ids(database).items()}
    rows = sql(database, "SELECT pair_id FROM two_view_geometries WHERE rows >= ?", least_inliers)
    return {tuple(sorted(names[image] for image in divmod(pair, PAIR_BASE))) for (pair,) in rows}


@pytest.fixture
def photos(survey, tmp_path):
    return shutil.copytree(survey / "images", tmp_path / "photos")


def test_retrieval_finds_the_overlapping_pairs_and_says_what_it_does(job, survey, db):
    summary = job(*RETRIEVAL)
    assert "pairing 100 images (retrieval)" in summary["said"]
    assert (
        "pair(s) to match and more in later rounds" in summary["said"]
        and "round 2" in summary["said"]
    )
    truth = {tuple(line.split()) for line in (survey / "overlaps.txt").read_text().splitlines()}
    assert len(truth & pairs_in(db, 15)) >= 0.95 * len(truth)
    assert summary["pairs_verified"] > summary["pairs_matched"] / 2
    assert summary["pairs_matched"] < 0.7 * 100 * 99 / 2  # Half of them do overlap.

    before = db.read_bytes()
    assert job()["work"] == (0, 0, 0)
    assert db.read_bytes() == before


def test_names_and_other_rules_do_not_steer_retrieval(job, photos, fresh, db):
    job("--pairs=sequential", "--overlap=1", "--max-features=400")
    for photo in sorted(photos.iterdir())[::3]:
        photo.rename(photos / f"z{photo.name}")
    summary = job(*RETRIEVAL, "--prune", "--recalibrate")
    assert summary["done"]["pairs_pruned"] > 0
    assert content(db) == fresh(*RETRIEVAL)


def test_a_killed_run_resumes_its_codebook_and_its_rounds(job, program, photos, fresh, db):
    command = [program, "run", photos, db, "--device=cpu", "--threads=1", *RETRIEVAL]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("round 2" in line for line in process.stderr)
        time.sleep(0.4)
        process.send_signal(signal.SIGKILL)
    stored = [sql(db, f"SELECT * FROM tiepoint_{table}") for table in ("codebook", "signatures")]
    first_round = sql(db, "SELECT * FROM tiepoint_rounds WHERE round = 0")
    assert all(stored) and first_round

    summary = job()
    assert "dropped" not in summary["said"]
    assert 0 < summary["work"][1] < len(sql(db, "SELECT 1 FROM matches"))
    assert stored[0] == sql(db, "SELECT * FROM tiepoint_codebook")
    assert content(db) == fresh(*RETRIEVAL)


def test_a_walk_that_returns_to_its_start_has_its_loop_closed(tiepoint, program, tmp_path, db):
    render = [program.with_name("tiepoint-render"), tmp_path, "--images=30", "--width=320"]
    subprocess.run(render, check=True)
    run = ("run", tmp_path / "images", db, "--device=cpu", "--pairs=sequential", "--overlap=2")
    tiepoint(*run, "--no-loop-closure")
    assert len(pairs_in(db)) == 29 + 28
    tiepoint(*run, "--loop-closure")
    assert ("0000.jpg", "0029.jpg") in pairs_in(db, 15)
    assert len(pairs_in(db)) < 30 * 29 / 2 / 3


def test_another_rule_drops_the_unmatched_pairs_of_an_earlier_plan(job):
    job("--max-features=50", "--camera-params=216,120,90,0", command="extract")
    assert job(command="merge")["pairs_pending"] == 100 * 99 / 2
    assert "4950 pair(s) to match" in job(command="merge")["said"]
    summary = job("--pairs=sequential", "--overlap=1", "--no-loop-closure")
    assert summary["pairs_planned"] == 99 and "dropped 4851" in summary["said"]


def test_spatial_pairing_without_any_fix_is_retrieval(job, fresh, db):
    summary = job("--pairs=spatial", "--neighbours=2", "--max-features=150")
    assert "by appearance" in summary["said"]
    assert content(db) == fresh("--pairs=retrieval", "--neighbours=2", "--max-features=150")
