"""An object that turns before a still background, from the photos to the model."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from databases import PAIR_BASE, content, ids, keypoints, sql, verified
from stored_models import stored_model
from true_poses import degrees_between, true_shots

FEW = "--max-features=1500"


def render(program, out, scene, count):
    words = [out, f"--scene={scene}", f"--images={count}", "--width=400"]
    subprocess.run([program.with_name("tiepoint-render"), *words], check=True)
    return out / "images"


@pytest.fixture(scope="module")
def turn(program, tmp_path_factory):
    """A full turn in 30 photos. Read-only."""
    return render(program, tmp_path_factory.mktemp("turn"), "turntable", 30)


@pytest.fixture
def photos(turn, tmp_path):
    """The first six of those, to change."""
    (tmp_path / "photos").mkdir()
    for photo in sorted(turn.iterdir())[:6]:
        shutil.copy(photo, tmp_path / "photos")
    return tmp_path / "photos"


def worst_turn_error(db, shots, true_name=lambda name: name):
    """The largest error of any photo's rotation from the first, in degrees."""
    model = stored_model(db)
    found = model.rotations
    true = [shots[true_name(name)].rotation for name in model.names]
    return max(
        degrees_between(mine @ found[0].T, its @ true[0].T)
        for mine, its in zip(found, true, strict=True)
    )


def least_motion(db):
    """The shortest distance between the two keypoints of any published inlier, in pixels."""
    points = {image: keypoints(db, name)[:, :2] for name, image in ids(db).items()}
    motions = []
    for pair, data in sql(db, "SELECT pair_id, data FROM two_view_geometries WHERE rows > 0"):
        first, second = (points[image] for image in divmod(pair, PAIR_BASE))
        inliers = np.frombuffer(data, np.uint32).reshape(-1, 2)
        motions.append(np.linalg.norm(first[inliers[:, 0]] - second[inliers[:, 1]], axis=1).min())
    return min(motions)


def test_a_full_turn_gives_the_true_angles(tiepoint, turn, db, tmp_path):
    said = tiepoint("run", turn, db, FEW, "--model", tmp_path / "model").stderr
    assert "30 photo(s) have a still background" in said
    assert json.loads(tiepoint("info", db, "--json").stdout)["images_with_still_background"] == 30
    assert len(stored_model(db).names) == 30
    assert worst_turn_error(db, true_shots(turn)) < 2
    assert least_motion(db) > 4
    opposite = json.loads(tiepoint("info", db, "0000.jpg", "0015.jpg", "--json").stdout)
    assert opposite["outcome"] == "overlay"


def test_rings_from_a_shaky_tripod_are_joined_by_the_object(tiepoint, program, db, tmp_path):
    rings = render(program, tmp_path / "rings", "turntable-rings", 72)
    (tmp_path / "list.txt").write_text("".join(f"{i:04}.jpg\n" for i in range(72) if i % 24 < 7))
    words = ["--image-list", tmp_path / "list.txt", "--model", tmp_path / "model"]
    tiepoint("run", rings, db, FEW, *words)
    assert len(stored_model(db).names) == 21
    assert worst_turn_error(db, true_shots(rings)) < 3


def test_a_clip_of_a_turn_gives_the_true_angles(tiepoint, program, db, tmp_path):
    frames = render(program, tmp_path / "frames", "turntable", 120)
    words = ["-v", "error", "-i", frames / "%04d.jpg", "-crf", "16", "-pix_fmt", "yuv420p"]
    subprocess.run(["ffmpeg", *words, tmp_path / "clip.mp4"], check=True)
    tiepoint("run", tmp_path / "clip.mp4", db, FEW, "--model", tmp_path / "model")
    assert 24 <= len(stored_model(db).names) == len(ids(db)) <= 60
    assert worst_turn_error(db, true_shots(frames), lambda name: name[-8:]) < 2


def test_adding_and_removing_photos_equals_a_fresh_run(job, fresh, photos, db, tmp_path):
    later = [photo.rename(tmp_path / photo.name) for photo in sorted(photos.iterdir())[3:]]
    assert job(FEW)["images_with_still_background"] == 0
    for photo in later:
        shutil.copy(photo, photos)
        assert job()["images_with_still_background"] == len(ids(db))
    assert content(db) == fresh(FEW, "--threads=1")
    assert job()["work"] == (0, 0, 0)
    for photo in later:
        (photos / photo.name).unlink()
    assert job("--prune")["images_with_still_background"] == 0
    assert content(db) == fresh(FEW)


def test_shards_equal_one_process(job, fresh, db, tmp_path):
    job(FEW, command="extract")
    assert job(command="merge")["images_with_still_background"] == 6
    shards = [tmp_path / f"{index}.db" for index in range(2)]
    for index, shard in enumerate(shards):
        job(f"--shard={index}/2", "--output", shard, command="match")
    assert job(*shards, command="merge")["pairs_pending"] == 0
    assert content(db) == fresh(FEW)


def test_the_search_can_be_turned_off_and_on(job, db):
    job(FEW)
    found = content(db)
    assert job("--no-still-background")["images_with_still_background"] == 0
    assert least_motion(db) < 1
    job("--still-background")
    assert content(db) == found
    sql(db, "UPDATE tiepoint_backgrounds SET flags = x'01' WHERE image_id = 2")
    job()
    assert content(db) == found


def test_the_stand_in_filters_stationary_matches(job, program, photos, db):
    for photo in sorted(photos.iterdir())[2:]:
        photo.unlink()
    job(FEW, command="extract")

    def match(*flags):
        words = [f"--TwoViewGeometry.{flag}" for flag in flags]
        words = ["exhaustive_matcher", "--database_path", db, *words]
        subprocess.run([program.with_name("tiepoint-colmap"), *words], check=True)
        assert len(verified(db)) == 1
        return least_motion(db)

    assert match("stationary_matches_max_error=6") < 1
    assert 4 < match("filter_stationary_matches=1") < 6
    assert match("filter_stationary_matches=1", "stationary_matches_max_error=6") > 6
    assert match("filter_stationary_matches=0") < 1
