"""`extract --shard`, `match --shard` and `merge`, by hand."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from databases import content, sql

RETRIEVAL = ("--pairs=retrieval", "--neighbours=1")


@pytest.fixture
def photos(small, tmp_path):
    return shutil.copytree(small, tmp_path / "photos")


@pytest.fixture
def extract(job, tmp_path):
    def run(count, *words, name="extract", **options):
        files = [tmp_path / f"{name}-{index}.db" for index in range(count)]
        for index, file in enumerate(files):
            job(f"--shard={index}/{count}", *words, command="extract", database=file, **options)
        return files

    return run


@pytest.fixture
def match(job, tmp_path):
    def run(count, name="match"):
        files = [tmp_path / f"{name}-{index}.db" for index in range(count)]
        for index, file in enumerate(files):
            job(f"--shard={index}/{count}", "--output", file, command="match")
        return files

    return run


@pytest.fixture
def merge(job):
    return lambda *words, **options: job(*words, command="merge", **options)


@pytest.mark.parametrize(("count", "words"), [(3, RETRIEVAL), (11, ("--features=surf",))])
def test_shards_equal_one_process(extract, match, merge, job, fresh, db, count, words):
    summary = (
        merge(*extract(count), *words) if words == RETRIEVAL else merge(*extract(count, *words))
    )
    rounds = 0
    while summary["pairs_pending"]:
        before = db.read_bytes()
        files = match(count)
        assert db.read_bytes() == before
        summary = merge(*reversed(files), files[0])
        rounds += 1
    assert rounds > (words == RETRIEVAL)
    assert content(db) == fresh(*words)
    assert job()["work"] == (0, 0, 0)
    assert merge(*files)["done"]["pairs_merged"] == 0


def test_new_photos_cost_only_their_own_work(extract, match, merge, photos, fresh, db, tmp_path):
    last = max(photos.iterdir()).rename(tmp_path / "last.jpg")
    merge(*extract(2))
    merge(*match(2))
    last.rename(photos / "last.jpg")
    assert merge(*extract(2))["done"]["images_merged"] == 1
    assert merge(*match(2))["done"]["pairs_merged"] == 7
    merge("--recalibrate")
    merge(*match(2))
    assert content(db) == fresh()


def test_a_skipped_photo_is_reported_by_the_merge(job, merge, photos, tmp_path):
    (photos / "9999.jpg").write_bytes(b"\xff\xd8\xff")
    files = [tmp_path / "0.db", tmp_path / "1.db"]
    job("--shard=0/2", command="extract", database=files[0])
    job("--shard=1/2", command="extract", database=files[1], status=3)
    assert [file["name"] for file in merge(*files, status=3)["skipped"]] == ["9999.jpg"]


def test_merge_refuses_by_name_what_does_not_belong(extract, merge, job, photos, db, tmp_path):
    ours = extract(3)
    other_options = extract(3, "--max-features=100", name="capped")
    other_count = extract(2, name="halves")
    job(database=tmp_path / "whole.db")
    unfinished = shutil.copy(ours[2], tmp_path / "unfinished.db")
    sql(unfinished, "UPDATE tiepoint_shard SET finished = 0")
    shutil.copy(max(photos.iterdir()), min(photos.iterdir()))
    other_photos = extract(3, name="replaced")
    for last, cause in [
        (ours[1], "are missing: 2/3"),
        (tmp_path / "absent.db", "absent.db"),
        (other_options[2], 'capped-2.db: it was made with --max-features "100"'),
        (other_count[1], "halves-1.db: it is shard 1/2"),
        (other_photos[2], "divide different sets of photos"),
        (tmp_path / "whole.db", "whole.db: it is not a shard"),
        (unfinished, "unfinished.db: shard 2/3 of `extract` is unfinished"),
    ]:
        assert cause in merge(*ours[:2], last, status=1)["said"]
        assert not db.exists()


def test_merge_keeps_a_database_from_shards_with_other_options(extract, merge, job, db):
    job("--max-features=100")
    before = db.read_bytes()
    files = extract(2, "--max-features=200")
    assert 'extract-0.db: it was made with --max-features "200"' in merge(*files, status=1)["said"]
    assert db.read_bytes() == before
    assert merge(*files, "--force")["features"] == 8 * 200


def test_merge_refuses_pairs_from_before_a_change(extract, match, merge, db):
    merge(*extract(1))
    files = match(2)
    merge("--max-error=2")
    before = content(db)
    assert 'match-0.db: it was made with --max-error "4"' in merge(*files, status=1)["said"]
    assert content(db) == before


def test_a_shard_needs_a_plan_and_a_file_of_its_own(job, merge, db, tmp_path):
    def shard(*words, output=tmp_path / "out.db", status=1):
        return job("--output", output, *words, command="match", status=status)["said"]

    job(command="extract")
    assert "run `tiepoint merge" in shard("--shard=0/2")
    merge()
    before = db.read_bytes()
    assert "needs a file of its own" in shard("--shard=0/2", output=db)
    assert "--ratio" in shard("--shard=0/2", "--ratio=0.5", status=2)
    for wrong in ("2/2", "-1/2", "0/0", "1", "a/b"):
        assert "--shard" in shard(f"--shard={wrong}", status=2)
    shard("--shard=0/2", status=0)
    assert "needs a file of its own" in shard("--shard=1/2")
    assert "it is shard 0/2" in job(command="match", database=tmp_path / "out.db", status=1)["said"]
    assert db.read_bytes() == before


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_an_input_with_a_pending_log_is_refused(extract, merge, job, db, tmp_path, journal):
    merge(*extract(1))
    with closing(sqlite3.connect(db)) as other:
        other.execute(f"PRAGMA journal_mode = {journal}")
        other.execute("PRAGMA cache_size = 1")  # So that the change reaches the file.
        other.execute("UPDATE descriptors SET data = zeroblob(300000)")
        if journal == "WAL":
            other.commit()
        words = ("--shard=0/1", "--output", tmp_path / "out.db")
        assert "pending" in job(*words, command="match", status=1)["said"]


def test_a_shard_takes_no_lock_on_its_input(extract, match, merge, db):
    merge(*extract(1))
    with closing(sqlite3.connect(db, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        files = match(1)
    assert merge(*files)["pairs_verified"] > 0


def test_a_forced_merge_keeps_an_edited_camera(extract, merge, job, db):
    job(command="extract")
    sql(db, "UPDATE cameras SET params = ?", np.array([300.0, 160, 120, 0]).tobytes())
    summary = merge(*extract(2, "--max-features=300"), "--force")
    assert summary["cameras"][0]["params"][0] == 300


def test_merged_photos_join_colmaps_camera(tiepoint, extract, merge, job, photos, db, tmp_path):
    last = max(photos.iterdir()).rename(tmp_path / "last.jpg")
    job(command="extract", database=tmp_path / "own.db")
    tiepoint("export", tmp_path / "own.db", db, "--format=colmap")
    last.rename(photos / "last.jpg")
    assert [camera["images"] for camera in merge(*extract(2))["cameras"]] == [8]


def test_a_forced_merge_takes_a_new_model_with_the_same_parameters(extract, merge, job):
    params = "--camera-params=300,300,160,120,0,0,0,0"
    job("--camera-model=OPENCV", params, command="extract")
    files = extract(1, "--camera-model=OPENCV_FISHEYE", params)
    assert "camera-model" in merge(*files, status=1)["said"]
    assert merge(*files, "--force")["cameras"][0]["model"] == "OPENCV_FISHEYE"
