"""Every released format opens whole, and has nothing to redo. Never change its files."""

import json
import lzma
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from databases import PAIR_BASE, check_sound, content, ids, sql

import tiepoint as tp

FORMATS = Path(__file__).parent / "formats"
COLMAP_TABLES = (
    *("cameras", "images", "keypoints", "descriptors", "matches", "two_view_geometries"),
    *("rigs", "frames", "frame_data", "pose_priors"),
)


@pytest.fixture(
    params=sorted(FORMATS.glob("*/*.db.xz")), ids=lambda file: str(file.relative_to(FORMATS))
)
def photos(request, tmp_path, db):
    """Unpacks one database to `db`, tells it where its masks are, and copies its photos."""
    db.write_bytes(lzma.decompress(request.param.read_bytes()))
    masks = str(request.param.parent / "masks")
    sql(db, "UPDATE tiepoint_options SET value = ? WHERE name = 'masks' AND value != ''", masks)
    return shutil.copytree(request.param.parent / "photos", tmp_path / "photos")


def rows(database):
    return {table: sql(database, f"SELECT * FROM {table}") for table in COLMAP_TABLES}


def test_every_source_of_a_focal_length_and_a_rejected_pair_are_read(db):
    sources, outcomes = set(), set()
    for file in FORMATS.glob("1/*.db.xz"):
        db.write_bytes(lzma.decompress(file.read_bytes()))
        sources |= {camera["focal_source"] for camera in tp.info(db)["cameras"]}
        outcomes |= set(tp.info(db)["pairs_rejected"])
    assert sources == {"exif", "guess", "matches", "user"}
    assert "contradicts_the_view_graph" in outcomes


def test_todays_format_has_its_files(tiepoint, small, db):
    tiepoint("extract", small, db)
    ((version,),) = sql(db, "SELECT value FROM tiepoint_meta WHERE name = 'format_version'")
    (newest,) = FORMATS.glob(f"{version}/sift.db.xz")
    fixed = db.with_name("fixed.db")
    fixed.write_bytes(lzma.decompress(newest.read_bytes()))
    layout = "SELECT sql FROM sqlite_master ORDER BY name"
    assert sql(db, layout) == sql(fixed, layout)


def test_it_opens_whole(tiepoint, photos, db):
    names = {image: name for name, image in ids(db).items()}
    verified = sql(db, "SELECT pair_id, data FROM two_view_geometries WHERE rows > 0")
    told = json.loads(tiepoint("info", db, "--json").stdout)
    assert (told["images"], told["pairs_verified"]) == (len(names), len(verified)) and len(
        verified
    ) > 5
    assert told["options"].items() >= set(sql(db, "SELECT name, value FROM tiepoint_options"))
    with tp.Database(db) as opened:
        stored = (
            "SELECT image_id, k.data, d.data FROM keypoints k JOIN descriptors d USING (image_id)"
        )
        for image, points, data in sql(db, stored):
            features = opened.features_of(names[image])
            assert features.descriptors.tobytes() == data
            places = np.frombuffer(points, np.float32).reshape(len(features), -1)[:, :2]
            assert np.array_equal(features.keypoints[:, :2], places)
        for pair, data in sql(db, "SELECT pair_id, data FROM matches WHERE rows > 0"):
            assert opened.matches_of(*map(names.get, divmod(pair, PAIR_BASE))).tobytes() == data
        for pair, data in verified:
            geometry = opened.geometry_of(*map(names.get, divmod(pair, PAIR_BASE)))
            assert geometry.inliers.tobytes() == data
        assert opened.gps_of("0000.jpg") == tp.GpsFix(50, 7, 100)


def test_run_finds_nothing_to_redo(job, photos, db):
    before = rows(db)
    stamp = "SELECT value FROM tiepoint_meta WHERE name = 'view_graph_stamp'"
    checked = sql(db, stamp)
    summary = job(status=3)
    assert checked and sql(db, stamp) == checked
    assert not any(summary["done"].values())
    assert not {"calibrate", "pair"} & set(summary["stages"])
    assert rows(db) == before
    check_sound(db)


def test_a_new_photo_leaves_the_old_results(job, photos, small, db):
    before = content(db)
    shutil.copy(small / "0003.jpg", photos / "more/new.jpg")
    assert job(status=3)["done"]["images_extracted"] == 1
    after = content(db)
    assert all(after[name][0] == before[name][0] for name in before if isinstance(name, tuple))
    assert all(after[name][1] == before[name][1] for name in before if isinstance(name, str))


@pytest.mark.parametrize("released", sorted(FORMATS.iterdir()), ids=lambda folder: folder.name)
def test_a_clip_is_not_decoded_again(tiepoint, released, tmp_path):
    video = shutil.copytree(released / "video", tmp_path / "video")
    clip, db = video / "clip.mp4", video / "scene.db"
    db.write_bytes(lzma.decompress((video / "scene.db.xz").read_bytes()))
    os.utime(clip, (0, 0))
    before = rows(db)
    without_ffmpeg = {"PATH": str(tmp_path)}
    summary = json.loads(tiepoint("run", clip, db, "--json", env=without_ffmpeg).stdout)
    assert summary["pairs_verified"] > 0 and not any(summary["done"].values())
    assert rows(db) == before
