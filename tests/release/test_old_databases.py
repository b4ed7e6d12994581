"""Every released format opens whole, and `run` corrects it. Never change its files."""

import json
import lzma
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from databases import PAIR_BASE, check_sound, content, ids, sql, verified
from results import aligned, tracks

import tiepoint as tp

FORMATS = Path(__file__).parent / "formats"
LAYOUT = "SELECT sql FROM sqlite_master ORDER BY name"
COLMAP_TABLES = (
    *("cameras", "images", "keypoints", "descriptors", "matches", "two_view_geometries"),
    *("rigs", "rig_sensors", "frames", "frame_data", "pose_priors"),
)
# The options with which write_format.py made the two databases that every format has.
OPTIONS = {
    "sift": ["--max-features=300"],
    "surf": [
        *("--features=surf", "--max-features=300", "--pairs=spatial", "--neighbours=3"),
        *("--camera-model=PINHOLE", "--camera-params=288,288,160,120", "--cameras=single"),
    ],
}


@pytest.fixture(
    params=sorted(FORMATS.glob("*/*.db.xz")), ids=lambda file: str(file.relative_to(FORMATS))
)
def photos(request, tmp_path, db):
    """Unpacks one database to `db`, makes its paths absolute, and copies its photos."""
    db.write_bytes(lzma.decompress(request.param.read_bytes()))
    # The files of poses, pairs and rigs are absent, so the database's own copies have to serve.
    absent = [
        (name, tmp_path / "absent") for name in ("poses", "exclude-pairs", "keep-pairs", "rig")
    ]
    for name, path in ("masks", request.param.parent / "masks"), *absent:
        update = "UPDATE tiepoint_options SET value = ? WHERE name = ? AND value != ''"
        sql(db, update, str(path), name)
    return shutil.copytree(request.param.parent / "photos", tmp_path / "photos")


def rows(database):
    return {table: sql(database, f"SELECT * FROM {table}") for table in COLMAP_TABLES}


def same_threshold(database):
    """Returns the flag that keeps SIFT's features current, which the migration would outdate."""
    options = dict(sql(database, "SELECT name, value FROM tiepoint_options"))
    is_sift = options.get("features") == "sift"
    return [f"--peak-threshold={options['peak-threshold']}"] if is_sift else []


def test_every_source_of_a_focal_length_and_a_rejected_pair_are_read(db):
    sources, outcomes = set(), set()
    for file in FORMATS.glob("1/*.db.xz"):
        db.write_bytes(lzma.decompress(file.read_bytes()))
        sources |= {camera["focal_source"] for camera in tp.info(db)["cameras"]}
        outcomes |= set(tp.info(db)["pairs_rejected"])
    assert sources == {"exif", "guess", "matches", "user"}
    assert "contradicts_the_view_graph" in outcomes


def test_the_stored_lists_of_pairs_still_apply(db):
    db.write_bytes(lzma.decompress((FORMATS / "7/listed.db.xz").read_bytes()))
    tp.verify(db)
    assert tp.info(db, "0000.jpg", "0001.jpg")["outcome"] == "excluded"
    assert tp.info(db, "0001.jpg", "collage.jpg")["kept"]


def test_no_format_lacks_its_files():
    versions = sorted(int(folder.name) for folder in FORMATS.iterdir())
    assert versions == list(range(1, len(versions) + 1))
    assert all((FORMATS / f"{one}/{name}.db.xz").exists() for one in versions for name in OPTIONS)


def test_todays_format_has_its_files(tiepoint, small, db):
    tiepoint("extract", small, db)
    ((version,),) = sql(db, "SELECT value FROM tiepoint_meta WHERE name = 'format_version'")
    (newest,) = FORMATS.glob(f"{version}/sift.db.xz")
    fixed = db.with_name("fixed.db")
    fixed.write_bytes(lzma.decompress(newest.read_bytes()))
    assert sql(db, LAYOUT) == sql(fixed, LAYOUT)


def test_it_opens_whole(tiepoint, photos, db):
    names = {image: name for name, image in ids(db).items()}
    inliers = sql(db, "SELECT pair_id, data FROM two_view_geometries WHERE rows > 0")
    told = json.loads(tiepoint("info", db, "--json").stdout)
    assert (told["images"], told["pairs_verified"]) == (len(names), len(inliers)) and len(
        inliers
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
        for pair, data in inliers:
            geometry = opened.geometry_of(*map(names.get, divmod(pair, PAIR_BASE)))
            assert geometry.inliers.tobytes() == data
        assert opened.gps_of("0000.jpg") == tp.GpsFix(50, 7, 100)


def test_reading_changes_nothing(tiepoint, photos, db, tmp_path):
    before = db.read_bytes()
    tiepoint("report", db, tmp_path / "report.html", "--images", photos)
    tiepoint("export", db, tmp_path / "out.db", "--format=colmap", "--images", photos)
    assert verified(tmp_path / "out.db") == verified(db) and db.read_bytes() == before


def test_it_can_be_aligned_in_the_frame_of_its_stored_model(photos, db, tmp_path):
    query = "SELECT tvec FROM tiepoint_model_images WHERE piece = 0 ORDER BY image_id"
    has_table = sql(db, "SELECT 1 FROM sqlite_master WHERE name = 'tiepoint_model'")
    stored = sql(db, query) if has_table else []
    before = rows(db)
    model = tp.align(db, tmp_path / "sparse", images=photos)["model"]
    assert model["placed"] >= 5 and rows(db) == before
    for (old,), (new,) in zip(stored, sql(db, query) if stored else [], strict=True):
        assert np.frombuffer(new) == pytest.approx(np.frombuffer(old), abs=0.1)


def test_run_keeps_the_features_and_matches_and_then_has_nothing_to_redo(job, photos, db, tmp_path):
    before, pairs = rows(db), verified(db)
    done = job(*same_threshold(db), status=3)["done"]
    assert done["images_extracted"] == 0
    after = rows(db)
    for table in "images", "keypoints", "descriptors", "pose_priors":
        assert after[table] == before[table]
    assert set(after["matches"]) >= set(before["matches"])
    # The collage is a look-alike of the other photos, which earlier releases noticed less often.
    pairs = {pair for pair in pairs if "collage.jpg" not in pair}
    assert len(verified(db) & pairs) >= 0.9 * len(pairs)
    check_sound(db)
    summary = job(status=3)
    assert not any(summary["done"].values()) and not {"calibrate", "pair"} & set(summary["stages"])
    assert rows(db) == after
    job(command="extract", database=tmp_path / "new.db", status=3)
    assert sql(db, LAYOUT) == sql(tmp_path / "new.db", LAYOUT)


@pytest.mark.parametrize(
    ("photos", "version", "features"),
    [
        pytest.param(file, int(file.parent.name), name, id=str(file.relative_to(FORMATS)))
        for name in OPTIONS
        for file in sorted(FORMATS.glob(f"*/{name}.db.xz"))
    ],
    indirect=["photos"],
)
def test_run_then_equals_a_fresh_run(job, fresh, program, photos, db, tmp_path, version, features):
    stored = sql(db, "SELECT value FROM tiepoint_options WHERE name = 'tie-points'")
    options = OPTIONS[features] + [f"--tie-points={count}" for (count,) in stored]
    expected, new = fresh(*options, status=3), tmp_path / "fresh.db"

    def redo_by_way_of(option):
        job(option, status=3)
        job(*options, "--reset=seed", "--recalibrate", status=3)

    def differ_in(query):
        return sorted(sql(db, query)) != sorted(sql(new, query))

    has_kept_features = job(status=3)["done"]["images_extracted"] == 0
    # Another instruction set than the one that made the old features gives other bits.
    if has_kept_features and differ_in("SELECT data FROM keypoints"):
        redo_by_way_of("--max-features=100")
    assert content(db) == expected
    assert tracks(program, db) == tracks(program, new)
    model = aligned(program, new, tmp_path / "new")
    assert model and aligned(program, db, tmp_path / "old", "--restart") == model


@pytest.mark.parametrize(("name", "extracted"), [("thermal", 3), ("wrong_tags", 0)])
def test_run_corrects_what_release_0_1_got_wrong(tiepoint, tmp_path, name, extracted):
    folder = shutil.copytree(FORMATS / "1" / name, tmp_path / name)
    old, new = folder / "scene.db", folder / "new.db"
    old.write_bytes(lzma.decompress((folder / "scene.db.xz").read_bytes()))
    assert b"private-" in old.read_bytes()
    wrong = content(old)

    threshold = same_threshold(old)

    def run(database):
        words = "run", folder / "photos", database, "--max-features=400", "--device=cpu", "--json"
        return json.loads(tiepoint(*words, *threshold).stdout)

    corrected, fresh = run(old), run(new)
    assert corrected["done"]["images_extracted"] == extracted and content(old) != wrong
    assert b"private-" not in old.read_bytes()
    for key in "focal_source", "images":
        assert sorted(c[key] for c in corrected["cameras"]) == sorted(
            c[key] for c in fresh["cameras"]
        )
    assert verified(old) == verified(new) and len(verified(old)) >= 6
    assert not sql(old, "SELECT * FROM pose_priors")
    # Another instruction set than the one that made the old features gives other bits.
    if sql(old, "SELECT data FROM keypoints") == sql(new, "SELECT data FROM keypoints"):
        assert content(old) == content(new)


def test_a_new_photo_leaves_the_old_results(job, photos, small, db):
    before = content(db)
    shutil.copy(small / "0003.jpg", photos / "more/new.jpg")
    assert job(*same_threshold(db), command="extract", status=3)["done"]["images_extracted"] == 1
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
    words = "run", clip, db, *same_threshold(db), "--json"
    summary = json.loads(tiepoint(*words, env=without_ffmpeg).stdout)
    assert summary["pairs_verified"] > 0 and summary["done"]["images_extracted"] == 0
    assert rows(db)["matches"] == before["matches"]


def test_a_wrong_focal_length_of_release_0_1_reaches_no_export(tiepoint, tmp_path):
    folder = shutil.copytree(FORMATS / "1/wrong_tags", tmp_path / "project")
    db = folder / "scene.db"
    db.write_bytes(lzma.decompress((folder / "scene.db.xz").read_bytes()))
    words = "export", db, tmp_path / "out.db", "--format=colmap"
    assert "older Tiepoint" in tiepoint(*words, status=1).stderr
    tiepoint("run", folder / "photos", db)
    tiepoint(*words)
