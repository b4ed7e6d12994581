"""Databases that COLMAP made, rows that people edited, and rows that are damaged."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from databases import PAIR_BASE, check_sound, content, ids, keypoints, sql
from PIL import Image

PAIR = PAIR_BASE + 2
LAYOUTS = ["3.8", "3.13", "4"]


def tables(database):
    """Each table that is not Tiepoint's: how it is declared, and its rows."""
    listed = sql(
        database,
        "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'tiepoint_*'",
    )
    return {name: (text, sql(database, f"SELECT * FROM {name}")) for name, text in listed}


@pytest.fixture
def native(tiepoint, job, db, tmp_path):
    """Makes `db` a database in one COLMAP version's own layout, with no trace of Tiepoint."""

    def make(version, command="run"):
        job(command=command, database=tmp_path / "own.db")
        tiepoint(
            "export", tmp_path / "own.db", db, "--format=colmap", f"--colmap-version={version}"
        )
        sql(db, "CREATE TABLE notes AS SELECT 'mine' AS note")

    return make


@pytest.mark.parametrize("version", LAYOUTS)
def test_colmaps_database_is_read_without_a_change(tiepoint, native, photos, db, tmp_path, version):
    native(version)
    before = db.read_bytes()
    assert json.loads(tiepoint("info", db, "--json").stdout)["pairs_verified"] == 6
    assert "verified" in tiepoint("info", db, "0000.jpg", "0001.jpg").stdout
    tiepoint("export", db, tmp_path / "out", "--format=openmvg", "--images", photos)
    for other in LAYOUTS:
        tiepoint("export", db, tmp_path / other, "--format=colmap", f"--colmap-version={other}")
        assert sql(tmp_path / other, "SELECT * FROM matches") == sql(db, "SELECT * FROM matches")
    assert db.read_bytes() == before


@pytest.mark.parametrize("version", LAYOUTS)
def test_colmaps_database_is_extended_and_keeps_all_that_it_held(
    job, native, photos, small, db, version
):
    native(version)
    before = tables(db)
    exif = Image.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (50, 0, 0), 3: "E", 4: (7, 0, 0), 6: 100})
    Image.open(small / "0004.jpg").save(photos / "0004.jpg", quality=95, exif=exif)
    summary = job("--ratio=0.7")
    assert summary["work"] == (1, 4, 4) and "6 pair(s) keep" in summary["said"]
    assert [camera["images"] for camera in summary["cameras"]] == [5] and len(
        summary["groups"][0]
    ) == 5
    after = tables(db)
    assert after.keys() == before.keys()
    for name in before.keys() - {"sqlite_sequence"}:
        assert after[name][0] == before[name][0] and set(after[name][1]) >= set(before[name][1])
    if version == "3.8":
        assert sql(db, "SELECT prior_tx FROM images WHERE prior_tx NOT NULL") == [(50,)]
    else:
        assert len(after["pose_priors"][1]) == 1 and len(after["frames"][1]) == 5


@pytest.mark.parametrize("version", LAYOUTS)
def test_colmaps_features_are_matched_and_its_results_redone_only_by_force(job, native, version):
    native(version, "extract")
    assert job(command="match")["pairs_verified"] == 6
    assert job("--force")["work"][0] == 4


def test_verify_redoes_colmaps_geometry_only_by_force(job, native):
    native("3.13")
    assert job(command="verify")["work"] == (0, 0, 0)
    assert job("--force", command="verify")["work"] == (0, 0, 6)
    assert job("--force", command="match")["work"] == (0, 6, 6)


def test_pycolmaps_own_database_is_extended_and_reconstructed(tiepoint, rendered, db, tmp_path):
    pycolmap = pytest.importorskip("pycolmap")
    names = sorted(photo.name for photo in rendered.iterdir())
    pycolmap.extract_features(db, rendered, names[:4], pycolmap.CameraMode.SINGLE)
    pycolmap.match_exhaustive(db)
    summary = json.loads(tiepoint("run", rendered, db, "--json").stdout)
    assert (summary["done"]["images_extracted"], summary["done"]["pairs_matched"]) == (2, 9)
    (model,) = pycolmap.incremental_mapping(db, rendered, tmp_path).values()
    assert model.num_reg_images() == 6


def test_a_rig_survives_other_camera_options(job, db):
    job("--cameras=image")
    with closing(sqlite3.connect(db)) as other:
        other.executescript(
            """DELETE FROM rigs WHERE rig_id = 2; DELETE FROM frames WHERE frame_id = 2;
               INSERT INTO rig_sensors VALUES (1, 2, 0, NULL);
               UPDATE frame_data SET frame_id = 1 WHERE data_id = 2"""
        )
    summary = job("--cameras=single", "--max-features=300")
    assert [camera["images"] for camera in summary["cameras"]] == [1, 1, 2]
    assert sql(db, "SELECT data_id FROM frame_data WHERE frame_id = 1 ORDER BY 1") == [(1,), (2,)]


def test_an_edited_camera_is_used_and_replaced_only_by_force(job, fresh, db):
    job()
    sql(db, "UPDATE cameras SET params = ?", np.array([290.0, 160, 120, 0]).tobytes())
    assert job()["work"] == (0, 0, 6)
    assert "would have no effect" in job("--camera-model=RADIAL", status=1)["error"]
    kept = job("--recalibrate", "--max-features=300")
    assert kept["cameras"][0]["params"][0] == 290 and "keep a camera" in kept["said"]
    job("--force", "--recalibrate", "--reset=max-features")
    assert content(db) == fresh()


def test_the_advice_on_colmaps_camera_replaces_it(native, job):
    native("3.13")
    forced = job("--camera-model=PINHOLE", "--force", command="verify", status=1)
    assert "the same options with `run --force`" in forced["said"]
    assert "--force redoes them" not in forced["said"]
    replaced = job("--camera-model=PINHOLE", "--force")
    assert [camera["model"] for camera in replaced["cameras"] if camera["images"]] == ["PINHOLE"]


def test_a_camera_or_position_given_by_hand_stays(job, db):
    job("--cameras=image")
    sql(db, "UPDATE images SET camera_id = 1, prior_tx = 5 WHERE image_id = 2")
    job("--max-features=300")
    assert sql(db, "SELECT camera_id, prior_tx FROM images WHERE image_id = 2") == [(1, 5)]
    check_sound(db)
    assert sql(db, "SELECT sensor_id FROM frame_data WHERE data_id = 2") == [(1,)]


def test_pruning_removes_what_a_deleted_image_left(job, fresh, db):
    job()
    sql(db, "DELETE FROM images WHERE image_id = 3")
    job("--prune")
    assert content(db) == fresh()


def test_changes_to_the_photos_of_colmaps_features_are_noticed(job, native, photos, small):
    native("3.13", "extract")
    assert job()["work"] == (0, 6, 6)
    (photos / "0000.jpg").rename(photos / "first.jpg")
    shutil.copy(small / "0005.jpg", photos / "0001.jpg")
    summary = job("--prune", status=3)
    assert summary["work"] == (0, 0, 0) and summary["done"]["images_renamed"] == 1
    assert summary["left_out"] == ["0001.jpg"] and "0001.jpg: it has changed" in summary["said"]


def test_edited_raw_matches_are_kept_and_verified_again(job, db):
    job()
    sql(db, "UPDATE matches SET rows = 5, data = substr(data, 1, 40) WHERE pair_id = ?", PAIR)
    summary = job()
    assert summary["work"] == (0, 0, 1) and summary["pairs_rejected"] == {"too_few_matches": 1}
    assert job("--ratio=0.7")["work"][1] == 5
    assert sql(db, "SELECT rows FROM matches WHERE pair_id = ?", PAIR) == [(5,)]


def test_a_pair_rejected_by_hand_stays_rejected_until_forced(job, fresh, db):
    job()
    sql(db, "UPDATE two_view_geometries SET rows = 0, data = NULL WHERE pair_id = ?", PAIR)
    assert job("--ratio=0.7")["pairs_verified"] == job(command="verify")["pairs_verified"] == 5
    before = db.read_bytes()
    assert "would discard 1 pair(s)" in job("--max-features=300", status=1)["error"]
    assert db.read_bytes() == before
    job("--force", "--recalibrate")
    assert content(db) == fresh("--ratio=0.7")


def test_edited_keypoints_are_used_and_kept_until_forced(job, fresh, db):
    job()
    moved = keypoints(db, "0001.jpg") + np.float32(0.01)
    sql(db, "UPDATE keypoints SET data = ? WHERE image_id = 2", moved.tobytes())
    assert job()["work"][:2] == (0, 3)
    assert job("--max-features=300")["work"][0] == 3
    assert (keypoints(db, "0001.jpg") == moved).all()
    job("--force", "--recalibrate")
    assert content(db) == fresh("--max-features=300")


def test_deleted_descriptors_are_made_again(job, db):
    job()
    before = content(db)
    sql(db, "DELETE FROM descriptors")
    assert job()["work"] == (4, 0, 0) and content(db) == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("keypoints SET rows = 7 WHERE image_id = 2", "keypoints of image 2 are damaged"),
        ("descriptors SET data = x'00' WHERE image_id = 2", "descriptors of image 2 are damaged"),
        ("cameras SET params = x'0000000000000000'", "camera 1 is damaged"),
        ("images SET camera_id = 9 WHERE image_id = 2", "camera of 0001.jpg, number 9, is missing"),
        (f"matches SET rows = -1 WHERE pair_id = {PAIR}", "matches of images 1 and 2 are damaged"),
        (
            f"two_view_geometries SET data = x'00' WHERE pair_id = {PAIR}",
            "images 1 and 2 are damaged",
        ),
        *(
            (f"{table} SET rows = 1, data = x'00000000ffffffff' WHERE pair_id = {PAIR}", "0001.jpg")
            for table in ("matches", "two_view_geometries")
        ),
        ("tiepoint_options SET name = 'novelty' WHERE name = 'seed'", "from a newer Tiepoint"),
        (
            "tiepoint_meta SET value = value + 1 WHERE name = 'format_version'",
            "use a newer Tiepoint",
        ),
    ],
)
def test_damage_is_an_error_that_names_the_row(job, db, damage, message):
    job()
    sql(db, f"UPDATE {damage}")
    error = job(status=1)["error"]
    assert error.startswith(f"{db}: ") and message in error
    assert len(ids(db)) == 4


def test_a_photo_that_changes_after_an_import_is_pointed_out(
    tiepoint, job, photos, small, db, tmp_path
):
    job(database=tmp_path / "own.db")
    tiepoint("export", tmp_path / "own.db", tmp_path / "text", "--format=colmap-text")
    tiepoint("import", tmp_path / "text", db, "--format=colmap-text")
    shutil.copy(small / "0005.jpg", photos / "0001.jpg")
    assert "0001.jpg: it has changed" in job(status=3)["said"]


def add_gps(photos):
    for index, photo in enumerate(sorted(photos.iterdir())):
        exif = Image.Exif()
        exif.get_ifd(0x8825).update({1: "N", 2: (50, 0, index), 3: "E", 4: (7, 0, 0), 6: 100})
        Image.open(photo).save(photo, exif=exif, quality=95)


@pytest.mark.parametrize("version", LAYOUTS)
def test_positions_and_frames_reach_every_layout(tiepoint, native, photos, db, tmp_path, version):
    add_gps(photos)
    native(version, "extract")
    for other in LAYOUTS:
        copy = tmp_path / other
        tiepoint("export", db, copy, "--format=colmap", f"--colmap-version={other}")
        if other == "3.8":
            assert len(sql(copy, "SELECT 1 FROM images WHERE prior_tz = 100")) == 4
        else:
            assert len(sql(copy, "SELECT 1 FROM pose_priors")) == 4
            assert len(sql(copy, "SELECT 1 FROM frame_data")) == 4


def test_a_prior_that_one_colmap_wrote_is_completed_for_the_other(job, photos, db):
    add_gps(photos)
    job()
    before = sql(db, "SELECT * FROM pose_priors")
    sql(db, "UPDATE pose_priors SET image_id = NULL WHERE image_id = 1")
    unset = "corr_data_id = NULL, corr_sensor_id = NULL, corr_sensor_type = NULL"
    sql(db, f"UPDATE pose_priors SET {unset} WHERE image_id = 2")
    job()
    assert sql(db, "SELECT * FROM pose_priors") == before


def test_64_bytes_without_signs_are_not_taken_for_surf(tiepoint, job, db, tmp_path):
    job("--features=surf")
    tiepoint("export", db, tmp_path / "copy.db", "--format=colmap")
    told = json.loads(tiepoint("info", tmp_path / "copy.db", "0000.jpg", "--json").stdout)
    assert told["features"] > 0 and told["feature_type"] is None
    tiepoint("export", tmp_path / "copy.db", tmp_path / "out", "--format=openmvg")


def test_renumbered_images_keep_their_features_and_are_matched_again(job, photos, small, db):
    job()
    before = {name: keypoints(db, name).tobytes() for name in ids(db)}
    for old, new in (1, 5), (2, 1), (5, 2), (4, 5):
        for table in "images", "keypoints", "descriptors":
            sql(db, f"UPDATE {table} SET image_id = ? WHERE image_id = ?", new, old)
        sql(db, "UPDATE frame_data SET data_id = ? WHERE data_id = ?", new, old)
    shutil.copy(small / "0004.jpg", photos)
    summary = job()
    assert summary["work"] == (1, 10, 10) and summary["done"]["images_renamed"] == 0
    assert {name: keypoints(db, name).tobytes() for name in before} == before
    assert (ids(db)["0000.jpg"], ids(db)["0004.jpg"]) == (2, 6)
    assert summary["pairs_verified"] == 10


def test_a_rejected_pair_stays_so_when_its_images_are_renumbered(job, db):
    job()
    reject = "SET rows = 0, data = NULL, config = 1"
    sql(db, f"UPDATE two_view_geometries {reject} WHERE pair_id = ?", PAIR_BASE + 3)
    for table in "matches", "two_view_geometries":
        sql(db, f"DELETE FROM {table} WHERE pair_id = ?", 3 * PAIR_BASE + 4)
    for old, new in (3, 5), (4, 3), (5, 4):
        for table in "images", "keypoints", "descriptors":
            sql(db, f"UPDATE {table} SET image_id = ? WHERE image_id = ?", new, old)
        sql(db, "UPDATE frame_data SET data_id = ? WHERE data_id = ?", new, old)
        for table in "matches", "two_view_geometries":
            moved = f"SET pair_id = pair_id + ? WHERE pair_id % {PAIR_BASE} = ?"
            sql(db, f"UPDATE {table} {moved}", new - old, old)
    job()
    assert sql(db, "SELECT pair_id FROM two_view_geometries WHERE rows = 0") == [(PAIR_BASE + 4,)]


def test_renumbered_surf_features_are_extracted_again_by_force(job, db):
    job("--features=surf", command="extract")
    for table in "images", "keypoints", "descriptors":
        sql(db, f"UPDATE {table} SET image_id = image_id + 10")
    sql(db, "UPDATE frame_data SET data_id = data_id + 10")
    assert "descriptors" in job(status=1)["said"]
    assert job("--force")["work"] == (4, 6, 6)


def test_a_new_camera_leaves_a_renumbered_one_alone(job, photos, small, db):
    job(command="extract")
    sql(db, "UPDATE cameras SET camera_id = 2")
    sql(db, "UPDATE images SET camera_id = 2")
    Image.open(small / "0004.jpg").resize((400, 300)).save(photos / "larger.jpg")
    job(command="extract")
    assert sql(db, "SELECT camera_id, width FROM cameras") == [(2, 320), (3, 400)]


def test_a_pair_that_failed_can_be_rejected_for_good(job, db):
    assert job("--min-inliers=5000")["pairs_verified"] == 0
    reject = "SET rows = 0, data = NULL, config = 1"
    sql(db, f"UPDATE two_view_geometries {reject} WHERE pair_id = ?", PAIR)
    assert job("--reset=min-inliers")["pairs_verified"] == 5


def test_cameras_merged_by_hand_leave_no_rigs_behind(job, db):
    job("--cameras=image")
    sql(db, "UPDATE images SET camera_id = 1")
    sql(db, "DELETE FROM cameras WHERE camera_id > 1")
    job()
    assert sql(db, "SELECT ref_sensor_id FROM rigs") == [(1,)]


def test_a_chosen_camera_of_another_size_is_an_error(job, db):
    job(command="extract")
    half = np.array([144.0, 80, 60, 0]).tobytes()
    sql(db, "INSERT INTO cameras VALUES (2, 2, 160, 120, ?, 1)", half)
    sql(db, "UPDATE images SET camera_id = 2 WHERE image_id < 3")
    assert "0000.jpg is 320x240, but was given a camera of 160x120" in job(status=1)["error"]
    assert sql(db, "SELECT camera_id FROM images ORDER BY name") == [(2,), (2,), (1,), (1,)]
