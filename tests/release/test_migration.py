"""A migration keeps every inlier, survives a kill, and is not needed to read a database."""

import json
import lzma
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from databases import check_sound, content, sql, verified
from random_cases import THOROUGH

FORMATS = Path(__file__).parent / "formats"
NOBODY = 65534
VERSION = "SELECT value FROM tiepoint_meta WHERE name = 'format_version'"
GEOMETRY = "pair_id, rows, data, config, F, E, H, qvec, tvec"
HIDE_A_PAIR = """
INSERT INTO tiepoint_withheld SELECT pair_id, rows, data, config FROM two_view_geometries
  WHERE pair_id = 2147483649;
UPDATE two_view_geometries SET rows = 0, data = NULL, config = 0 WHERE pair_id = 2147483649;
"""


def unpack(version, folder):
    """Puts the SIFT database of a format beside a copy of its photos, and returns it."""
    shutil.copytree(FORMATS / str(version) / "photos", folder / "photos")
    database = folder / "scene.db"
    database.write_bytes(lzma.decompress((FORMATS / str(version) / "sift.db.xz").read_bytes()))
    return database


def migrate(tiepoint, database):
    """Runs a job that verifies nothing."""
    tiepoint("extract", database.with_name("photos"), database, "--device=cpu", status=3)


@pytest.mark.parametrize("version", [1, 2])
def test_published_and_rejected_inliers_get_a_table_of_their_own(tiepoint, tmp_path, version):
    database = unpack(version, tmp_path)
    published = sql(database, f"SELECT {GEOMETRY} FROM two_view_geometries")
    rejected = sql(database, f"SELECT {GEOMETRY} FROM tiepoint_rejected")
    # Only the older fixture has pairs that the view graph rejected.
    assert published and (rejected or version == 2)
    migrate(tiepoint, database)
    assert sql(database, VERSION) == [(9,)]
    assert sql(database, f"SELECT {GEOMETRY} FROM two_view_geometries") == published
    with_inliers = [row for row in published if row[1] > 0]
    assert sql(database, f"SELECT {GEOMETRY} FROM tiepoint_verified") == sorted(
        with_inliers + rejected
    )


def test_a_pair_that_format_2_withheld_comes_back_whole(tiepoint, tmp_path):
    database = unpack(2, tmp_path)
    published = sql(database, f"SELECT {GEOMETRY} FROM two_view_geometries")
    # Tiepoint's own connection does not fire the triggers, so this one must not either.
    for (name,) in sql(database, "SELECT name FROM sqlite_master WHERE type = 'trigger'"):
        sql(database, f"DROP TRIGGER {name}")
    for statement in HIDE_A_PAIR.split(";"):
        sql(database, statement)
    assert json.loads(tiepoint("info", database, "--json").stdout)["pairs_outdated"] == 1
    sql(database, "INSERT INTO tiepoint_options VALUES ('tie-points', '0')")
    migrate(tiepoint, database)
    assert sql(database, f"SELECT {GEOMETRY} FROM two_view_geometries") == published


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_old_database_gets_tie_points_and_keeps_every_inlier(tiepoint, tmp_path, version):
    database = unpack(version, tmp_path)
    whole = shutil.copy(database, tmp_path / "whole.db")

    def run(file, *words):
        done = tiepoint(
            "run", tmp_path / "photos", file, "--device=cpu", "--json", *words, status=3
        )
        return json.loads(done.stdout)

    inliers = run(whole, "--tie-points=0")["inliers"]
    assert run(database)["inliers"] < inliers
    run(database, "--tie-points=0")
    assert content(database) == content(whole)


@pytest.mark.parametrize(("old", "new"), [("0.006666666666666667", "auto"), ("0.005", "0.005")])
def test_only_the_old_default_peak_threshold_becomes_automatic(tiepoint, tmp_path, old, new):
    database = unpack(7, tmp_path)
    option = "SELECT value FROM tiepoint_options WHERE name = 'peak-threshold'"
    assert sql(database, option) == [("0.006666666666666667",)]
    sql(database, "UPDATE tiepoint_options SET value = ? WHERE name = 'peak-threshold'", old)
    tiepoint("verify", database)
    assert sql(database, option) == [(new,)]


def test_run_extracts_again_with_the_automatic_threshold_and_equals_a_fresh_run(tiepoint, tmp_path):
    old, new = unpack(7, tmp_path), tmp_path / "new.db"
    for database in old, new:
        words = "run", tmp_path / "photos", database, "--max-features=300", "--device=cpu", "--json"
        summary = json.loads(tiepoint(*words, status=3).stdout)
        assert summary["done"]["images_extracted"] == summary["images"]
    assert content(old) == content(new)


def test_the_old_threshold_stays_where_a_new_one_would_cost_foreign_pairs(tiepoint, tmp_path):
    database = unpack(7, tmp_path)
    sql(database, "UPDATE matches SET rows = 20, data = substr(data, 1, 160) WHERE rows > 20")
    before = sql(database, "SELECT * FROM matches")
    migrate(tiepoint, database)
    assert sql(database, "SELECT * FROM matches") == before
    assert not sql(
        database, "SELECT 1 FROM tiepoint_options WHERE name LIKE 'peak%' AND value = 'auto'"
    )


def test_a_kill_during_the_migration_loses_nothing(tiepoint, program, tmp_path):
    moments = random.Random(0)
    versions = set()
    for attempt in range(100 if THOROUGH else 8):
        database = unpack(1, tmp_path / str(attempt))
        before = content(database)
        journal = database.with_name("scene.db-journal")
        command = [program, "extract", database.with_name("photos"), database, "--device=cpu"]
        with subprocess.Popen([*command, "--quiet"], stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not journal.exists():
                pass
            time.sleep(attempt % 2 * moments.uniform(0, 0.05))
            process.kill()
        tiepoint("info", database)
        if process.returncode == -signal.SIGKILL:
            versions |= {version for (version,) in sql(database, VERSION)}
        assert content(database) == before
        migrate(tiepoint, database)
        assert content(database) == before and sql(database, VERSION) == [(9,)]
        check_sound(database)
    assert 1 in versions


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_read_only_database_serves_info_export_and_report(program, version):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        database = unpack(version, folder / "project")
        before, pairs = database.read_bytes(), verified(database)
        copy = shutil.copy(program, folder)
        folder.chmod(0o777)
        database.chmod(0o444)
        database.parent.chmod(0o555)

        def run(*words):
            user = NOBODY if os.geteuid() == 0 else None
            done = subprocess.run([copy, *words, "--json"], user=user, capture_output=True)
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout)

        photos = "--images", database.with_name("photos")
        for told in (
            run("info", database),
            run("report", database, folder / "report.html", *photos),
            run("export", database, folder / "out.db", "--format=colmap", *photos),
            run("export", database, folder / "text", "--format=colmap-text", *photos),
        ):
            assert told["pairs_verified"] == len(pairs)
        assert verified(folder / "out.db") == pairs and database.read_bytes() == before
        database.parent.chmod(0o755)
