"""What `--tie-points` publishes, and that it destroys nothing."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from databases import PAIR_BASE, components, content, ids, published, sql, verified

FEW = "--tie-points=100"
ALL = "--tie-points=0"
PAIR = PAIR_BASE + 2


@pytest.fixture
def photos(rendered, tmp_path):
    return shutil.copytree(rendered, tmp_path / "photos")


def has_clash(database):
    return any(len({name for name, *_ in track}) < len(track) for track in components(database))


def test_a_selection_is_part_of_the_inliers_and_has_no_clash(job, db):
    everything = job(ALL)
    all_inliers, pairs = published(db), verified(db)
    assert everything["inliers"] == everything["verified_inliers"] and has_clash(db)
    counts = []
    for wanted in 150, 300, 100000:
        summary = job(f"--tie-points={wanted}")
        assert summary["verified_inliers"] == everything["inliers"] > summary["inliers"]
        assert summary["inliers"] == sum(map(len, published(db).values()))
        assert verified(db) == pairs and not has_clash(db)
        for pair, inliers in published(db).items():
            assert inliers == [inlier for inlier in all_inliers[pair] if inlier in inliers]
        counts.append(sum(map(len, components(db))) / summary["images"])
    assert counts[:2] == pytest.approx([150, 300], rel=0.25) and counts[2] > 400


def test_another_number_redoes_only_the_publishing(tiepoint, job, fresh, photos, db):
    job()
    for words in [FEW], [ALL], [FEW], ["--reset=tie-points"]:
        summary = job(*words)
        assert summary["work"] == (0, 0, 0) and summary["done"]["pairs_published"] > 0
        assert "published again" in summary["said"]
        assert content(db) == fresh(*words)
        before = db.read_bytes()
        assert "tracks" not in job()["stages"] and db.read_bytes() == before
    said = tiepoint("run", photos, db, FEW).stdout
    told = json.loads(tiepoint("info", db, "--json").stdout)
    assert f"{told['inliers']} of the {told['verified_inliers']} inliers" in said
    assert "--tie-points 0 publishes all" in said and "nothing was missing" not in said


@pytest.mark.parametrize("value", ["-1", "1.5", "all", "9999999999"])
def test_a_wrong_number_is_refused(job, db, value):
    assert "tie-points" in job(f"--tie-points={value}", status=2)["error"] and not db.exists()


def test_the_selection_does_not_depend_on_threads_or_ids(job, fresh, photos, db, tmp_path):
    camera = "--camera-model=SIMPLE_PINHOLE", "--camera-params=576,320,240"
    later = tmp_path / "later"
    later.mkdir()
    for name in "0000.jpg", "0002.jpg":
        (photos / name).rename(later / name)
    job(FEW, *camera, "--threads=1")
    shutil.copytree(later, photos, dirs_exist_ok=True)
    job()
    assert ids(db)["0000.jpg"] == 5
    assert content(db) == fresh(FEW, *camera, "--threads=3")


def test_the_selection_does_not_depend_on_shards(job, fresh, db, tmp_path):
    job(command="extract")
    job(FEW, command="merge")
    shards = [tmp_path / f"{index}.db" for index in range(3)]
    for index, shard in enumerate(shards):
        job(f"--shard={index}/3", "--output", shard, command="match")
    job(*shards, command="merge")
    assert content(db) == fresh(FEW)
    job(ALL, command="merge")
    assert content(db) == fresh(ALL)


def test_an_import_is_selected_and_loses_nothing(tiepoint, job, photos, db, tmp_path):
    job(ALL)
    tiepoint("export", db, tmp_path / "text", "--format=colmap-text")
    whole, part = tmp_path / "whole.db", tmp_path / "part.db"
    for database, number in (whole, ALL), (part, FEW):
        tiepoint("import", tmp_path / "text", database, "--format=colmap-text", number)
    assert len(components(part)) < len(components(whole)) / 2 and not has_clash(part)
    job(ALL, command="match", database=part)
    assert published(part) == published(whole)


@pytest.mark.parametrize("version", ["3.8", "4"])
def test_colmaps_rows_are_selected_and_come_back_whole(tiepoint, job, db, tmp_path, version):
    job(ALL, database=tmp_path / "own.db")
    tiepoint("export", tmp_path / "own.db", db, "--format=colmap", f"--colmap-version={version}")
    before = sql(db, "SELECT * FROM two_view_geometries")
    job(command="extract")
    assert sql(db, "SELECT * FROM two_view_geometries") == before
    for number in FEW, "--tie-points=200":
        summary = job(number, command="match")
        assert summary["inliers"] < summary["verified_inliers"] / 2 and not has_clash(db)
    assert job(ALL, command="match")["work"] == (0, 0, 0)
    assert sql(db, "SELECT * FROM two_view_geometries") == before


COPY = "CREATE TEMP TABLE copy AS SELECT * FROM two_view_geometries; UPDATE copy SET config = 3;"


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE two_view_geometries SET config = 3",
        COPY + "REPLACE INTO two_view_geometries SELECT * FROM copy",
        # COLMAP updates a row in this way.
        COPY
        + "DELETE FROM two_view_geometries; INSERT INTO two_view_geometries SELECT * FROM copy",
    ],
)
def test_an_edit_that_leaves_the_inliers_keeps_the_unpublished_ones(tiepoint, job, db, edit):
    job(ALL)
    all_inliers = published(db)
    job(FEW)
    for _ in range(2):
        with closing(sqlite3.connect(db)) as other:
            other.executescript(edit + "; UPDATE two_view_geometries SET F = zeroblob(72)")
        told = json.loads(tiepoint("info", db, "--json").stdout)
        assert told["verified_inliers"] == sum(map(len, all_inliers.values())) > told["inliers"]
        assert job()["work"] == (0, 0, 0)
    job(ALL)
    assert published(db) == all_inliers
    assert sql(db, "SELECT DISTINCT config, F FROM two_view_geometries") == [(3, bytes(72))]


@pytest.mark.parametrize("makes_table_anew", [False, True])
def test_inliers_that_another_program_wrote_replace_ours(job, db, makes_table_anew):
    job(ALL)
    all_inliers = published(db)
    job(FEW)
    if makes_table_anew:
        for event in "inserted", "deleted", "updated":
            sql(db, f"DROP TRIGGER tiepoint_geometry_{event}")
    edit = "UPDATE two_view_geometries SET rows = 20, data = substr(data, 1, 160) WHERE pair_id = ?"
    sql(db, edit, PAIR)
    theirs = published(db)[PAIR]
    assert job(ALL)["work"] == (0, 0, 0)
    assert published(db) == all_inliers | {PAIR: theirs}


def test_pairs_that_an_interrupted_job_left_are_published_by_the_next(tiepoint, job, db, tmp_path):
    job(FEW)
    expected = content(db)
    for (name,) in sql(db, "SELECT name FROM sqlite_master WHERE name GLOB '*_geometry_deleted'"):
        sql(db, f"DROP TRIGGER {name}")
    sql(db, "DELETE FROM two_view_geometries WHERE rows > 0")
    sql(db, "DELETE FROM tiepoint_selections")
    assert "15 pairs must wait" in tiepoint("info", db).stdout
    assert "not finished" in tiepoint("report", db, tmp_path / "report.html").stdout
    assert "published yet" in tiepoint("export", db, tmp_path / "t.csv", "--format=tracks").stderr
    assert job()["work"] == (0, 0, 0) and content(db) == expected


def test_extract_selects_again_when_it_removes_pairs(job, photos):
    job(FEW)
    (photos / "0002.jpg").unlink()
    assert job("--prune", command="extract")["done"]["pairs_published"] > 0
    assert job()["done"]["pairs_published"] == 0


def test_the_stand_in_publishes_all(program, job, db):
    inliers = job(FEW)["verified_inliers"]
    matcher = [program.with_name("tiepoint-colmap"), "exhaustive_matcher", "--database_path", db]
    subprocess.run(matcher, check=True, capture_output=True)
    assert sum(map(len, published(db).values())) == inliers


def test_the_other_exports_write_what_is_published(tiepoint, job, db, tmp_path):
    inliers = job(FEW)["inliers"]
    tiepoint("export", db, tmp_path / "out.db", "--format=colmap")
    assert published(tmp_path / "out.db") == published(db)
    tiepoint("export", db, tmp_path / "bundler", "--format=bundler")
    lines = (tmp_path / "bundler" / "matches.init.txt").read_text().splitlines()
    assert len(lines) == inliers + 2 * len(published(db))
