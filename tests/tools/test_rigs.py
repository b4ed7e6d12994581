"""`--rig`, the rigs that other programs wrote, and options and masks for one folder."""

import json
import shutil

import numpy as np
import pycolmap
import pytest
from databases import PAIR_BASE, content, ids, keypoints, rigs, sql
from photo_edits import save_mask, tag
from PIL import Image

QUICK = "--max-features=200"
LEFT = {"image_prefix": "left/", "ref_sensor": True}
POSE = {"cam_from_rig_rotation": [0.8, 0, 0.6, 0], "cam_from_rig_translation": [1, 2, 3]}
PINHOLE = {"camera_model_name": "PINHOLE", "camera_params": [288, 289, 160, 120]}
RIGHT = {"image_prefix": "right/"}


@pytest.fixture
def photos(small, tmp_path):
    """Three frames of two cameras."""
    for index, photo in enumerate(sorted(small.iterdir())[:6]):
        folder = tmp_path / "photos" / ("left", "right")[index % 2]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, folder / f"{index // 2}.jpg")
    return tmp_path / "photos"


@pytest.fixture
def rig(tmp_path):
    """Writes a rig file with these cameras, and returns the option that names it."""

    def write(*cameras):
        (tmp_path / "rig.json").write_text(json.dumps([{"cameras": cameras}]))
        return f"--rig={tmp_path / 'rig.json'}"

    return write


@pytest.fixture
def extract(job):
    return lambda *words, **options: job(QUICK, *words, command="extract", **options)


def params(database):
    query = "SELECT name, params FROM images JOIN cameras USING (camera_id)"
    return {name: np.frombuffer(values).tolist() for name, values in sql(database, query)}


def frames(database):
    return sorted({tuple(image["frame"]) for image in rigs(database).values()})


def stereo(*numbers):
    return [(f"left/{number}.jpg", f"right/{number}.jpg") for number in numbers]


def configure(database, file):
    """Does what COLMAP's rig_configurator does."""
    with pycolmap.Database.open(database) as opened:
        pycolmap.apply_rig_config(pycolmap.read_rig_config(file), opened)


def test_it_writes_what_colmap_makes_of_the_same_file(extract, tiepoint, rig, db, tmp_path):
    extract(rig(LEFT, RIGHT | POSE | PINHOLE))
    other = tmp_path / "other.db"
    extract(database=other)
    configure(other, tmp_path / "rig.json")
    assert rigs(db) == rigs(other) and params(db) == params(other)
    assert frames(db) == stereo(0, 1, 2)
    (told,) = json.loads(tiepoint("info", db, "--json").stdout)["rigs"]
    assert told["frames"] == 3 and told["other_cameras"][0]["qvec"] == [0.8, 0, 0.6, 0]
    assert "2 cameras, 3 frames" in tiepoint("info", db).stdout
    tiepoint("export", db, tmp_path / "out.db", "--format=colmap")
    for file in db, tmp_path / "out.db":
        with pycolmap.Database.open(file) as opened:
            assert [its.num_sensors() for its in opened.read_all_rigs()] == [2]
            assert [len(frame.data_ids) for frame in opened.read_all_frames()] == [2, 2, 2]


def test_a_changed_moved_or_dropped_file_ends_as_a_fresh_run(job, fresh, rig, db, tmp_path):
    job(QUICK)
    word = rig(LEFT, RIGHT)
    assert job(word)["work"][:2] == (0, 0) and content(db) == fresh(QUICK, word)
    rig(LEFT, RIGHT | POSE)
    assert job()["work"] == (0, 0, 0) and content(db) == fresh(QUICK, word)
    rig(LEFT | PINHOLE, RIGHT | POSE)
    assert job()["work"][:2] == (0, 0) and content(db) == fresh(QUICK, word)
    before = db.read_bytes()
    (tmp_path / "rig.json").unlink()
    assert "database's copy" in job()["said"] and db.read_bytes() == before
    assert "rig.json" in job(word, status=1)["error"]
    job("--reset=rig")
    assert content(db) == fresh(QUICK) and not rigs(db)


def test_an_export_waits_until_a_changed_file_is_applied(job, tiepoint, rig, db, tmp_path):
    export = "export", db, tmp_path / "copy.db", "--format=colmap", "--force"
    job(QUICK, rig(LEFT, RIGHT))
    for cameras in (LEFT, RIGHT | POSE), (LEFT | PINHOLE, RIGHT | POSE), (LEFT | PINHOLE,):
        rig(*cameras)
        assert "rig.json has changed" in tiepoint(*export, status=1).stderr
        job()
        tiepoint(*export)
    (tmp_path / "rig.json").unlink()
    tiepoint(*export)


def test_an_export_for_colmap_3_8_says_that_it_drops_the_rig(job, tiepoint, rig, db, tmp_path):
    job(QUICK, rig(LEFT, RIGHT))
    for version in "3.8", "3.13":
        words = tmp_path / version, "--format=colmap", "--colmap-version", version
        assert ("no rigs" in tiepoint("export", db, *words).stderr) == (version == "3.8")


def test_frames_follow_the_photos(extract, fresh, rig, photos, small, db):
    word = rig(LEFT, RIGHT)
    extract(word)
    shutil.copy(small / "0006.jpg", photos / "right/3.jpg")
    (photos / "right/1.jpg").rename(photos / "right/4.jpg")
    (photos / "left/2.jpg").unlink()
    extract()
    assert [frame for frame in frames(db) if len(frame) > 1] == stereo(0)
    shutil.copy(small / "0007.jpg", photos / "left/3.jpg")
    extract("--prune")
    assert [frame for frame in frames(db) if len(frame) > 1] == stereo(0, 3)
    assert content(db) == fresh(QUICK, word, command="extract")
    shutil.rmtree(photos / "right")
    assert '"right/" has no photos' in extract("--prune")["said"]
    assert content(db) == fresh(QUICK, word, command="extract") and not rigs(db)


def test_another_camera_stands_in_for_a_reference_without_photos(extract, rig, db):
    other = {"cam_from_rig_rotation": [0.6, 0.8, 0, 0], "cam_from_rig_translation": [0, 1, 5]}
    extract(rig(LEFT | {"image_prefix": "none/"}, {"image_prefix": "left/"} | other, RIGHT | POSE))

    def matrix(w, x, y, z, *shift):
        rotation = pycolmap.Rotation3d(np.array([x, y, z, w]))
        return np.vstack([pycolmap.Rigid3d(rotation, np.array(shift)).matrix(), [0, 0, 0, 1]])

    left, right = (matrix(*np.concatenate(list(pose.values()))) for pose in (other, POSE))
    assert rigs(db)["left/0.jpg"]["is_reference"]
    assert matrix(*rigs(db)["right/0.jpg"]["pose"]) @ left == pytest.approx(right)


def test_shards_equal_one_process(extract, job, fresh, rig, db, tmp_path):
    word = rig(LEFT | PINHOLE, RIGHT | POSE)
    files = [tmp_path / f"{index}.db" for index in range(2)]
    for index, file in enumerate(files):
        assert "no photos" not in extract(word, f"--shard={index}/2", database=file)["said"]
    job(*files, command="merge")
    job("--shard=0/1", "--output", tmp_path / "pairs.db", command="match")
    job(tmp_path / "pairs.db", command="merge")
    assert content(db) == fresh(QUICK, word) and frames(db) == stereo(0, 1, 2)


def test_a_config_file_names_it_from_its_own_folder(extract, rig, db, tmp_path):
    rig(LEFT, RIGHT)
    (tmp_path / "job.ini").write_text("rig = rig.json")
    extract("--config", tmp_path / "job.ini")
    assert frames(db) == stereo(0, 1, 2)


def test_cameras_are_paired_by_frame(job, rig, photos, db):
    for photo in list(photos.glob("*/*.jpg")):
        photo.rename(photos / f"{photo.parent.name}{int(photo.stem) + 9}.jpg")
    (photos / "left10.jpg").unlink()
    word = rig(LEFT | {"image_prefix": "left"}, {"image_prefix": "right"})
    job(QUICK, word, "--pairs=sequential", "--overlap=1", "--no-loop-closure")
    names = {image: name[0] + name[-6:-4].lstrip("t") for name, image in ids(db).items()}
    planned = {
        " ".join(sorted(names[image] for image in divmod(pair, PAIR_BASE)))
        for (pair,) in sql(db, "SELECT pair_id FROM matches")
    }
    by_name = {"l11 l9", "l11 r9", "r10 r9", "r10 r11"}
    assert planned == by_name | {"l9 r9", "l11 r11", "l9 r10", "l11 r10"}


@pytest.mark.parametrize(
    ("cameras", "cause"),
    [
        ([], 'rig 1: it has no list of "cameras"'),
        ([RIGHT], "exactly one"),
        ([LEFT, RIGHT | {"ref_sensor": True}], "exactly one"),
        ([LEFT, {}], 'camera 2: "image_prefix" is missing'),
        ([LEFT, LEFT], 'the prefix "left/" too'),
        ([LEFT | POSE], "it is the reference"),
        ([LEFT, RIGHT | {"cam_from_rig_rotation": [1, 0, 0, 0]}], "give both"),
        ([LEFT, RIGHT | POSE | {"cam_from_rig_rotation": [0, 90, 0]}], "quaternion"),
        ([LEFT, RIGHT | POSE | {"cam_from_rig_rotation": [0, 0, 0, 0]}], "and not 1"),
        ([LEFT, RIGHT | POSE | {"cam_from_rig_translation": [0, "0,5", 0]}], "item 2"),
        ([LEFT | {"camera_params": [1, 2, 3]}], "needs a"),
        ([LEFT | {"camera_model_name": "equidistant"}], "OPENCV_FISHEYE"),
        ([LEFT | PINHOLE | {"camera_params": [288, 160, 120]}], "cannot be used"),
        ([{"image_prefix": str(index)} for index in range(1001)], "limit of 1000"),
        ([LEFT | {"note": " " * 2**20}], "limit of 1 MiB"),
    ],
)
def test_a_bad_file_is_refused_before_any_work(extract, rig, db, cameras, cause):
    error = extract(rig(*cameras), status=1)["error"]
    assert "rig.json" in error and cause in error and not db.exists()


def test_a_file_that_does_not_fit_the_photos_costs_no_work(extract, rig, photos, tmp_path):
    error = extract(rig(LEFT | {"image_prefix": "photos/left/"}), status=1)["error"]
    assert "such as left/0.jpg" in error
    in_millimetres = PINHOLE | {"camera_params": [4, 4, 160, 120]}
    assert "in pixels" in extract(rig(LEFT | in_millimetres), status=1)["error"]
    (tmp_path / "rig.json").write_text("[{")
    assert "not valid JSON" in extract(status=1)["error"]
    for_larger = PINHOLE | {"camera_params": [432, 432, 240, 180]}
    summary = extract(rig(LEFT | for_larger, {"image_prefix": "r", "camera_modell": ""}))
    assert summary["work"][0] == 0
    for warning in "another size", "camera_modell", "no frame of several":
        assert warning in summary["said"]
    Image.open(photos / "left/1.jpg").resize((160, 120)).save(photos / "left/1.jpg")
    assert "left/1.jpg (160x120)" in extract(status=1)["error"]


def test_colmaps_rig_stays_and_takes_new_photos(extract, job, rig, photos, small, db, tmp_path):
    extract()
    rig(LEFT, RIGHT | POSE | PINHOLE)
    configure(db, tmp_path / "rig.json")
    before, cameras = rigs(db), params(db)
    shutil.copy(small / "0006.jpg", photos / "left/10.jpg")
    shutil.copy(small / "0007.jpg", photos / "right/10.jpg")
    # COLMAP 3.13 leaves this mark as it was.
    sql(db, "UPDATE cameras SET prior_focal_length = 0")
    assert [camera["focal_source"] for camera in job()["cameras"]] == ["guess", "user"]
    assert all(rigs(db)[name] == before[name] for name in before)
    assert frames(db) == stereo(0, 1, 10, 2)
    assert params(db)["right/10.jpg"] == params(db)["right/0.jpg"] == cameras["right/0.jpg"]
    word = rig(LEFT, RIGHT)
    assert "another program has put" in extract(word)["said"] and rigs(db)["right/0.jpg"]["pose"]
    extract(word, "--force")
    assert frames(db) == stereo(0, 1, 10, 2) and rigs(db)["right/0.jpg"]["pose"] is None
    content(db)


def test_an_edit_to_a_rig_makes_it_foreign(extract, rig, db):
    extract(rig(LEFT, RIGHT))
    pose = [1.0, 0, 0, 0, 4, 5, 6]
    sql(db, "UPDATE rig_sensors SET sensor_from_rig = ?", np.array(pose).tobytes())
    extract()
    extract("--reset=rig")
    assert rigs(db)["right/2.jpg"]["pose"] == pose


@pytest.mark.parametrize("by_list", [False, True])
def test_intrinsics_for_one_camera_leave_the_others(
    extract, tiepoint, photos, small, db, tmp_path, by_list
):
    given = {"left": [280, 160, 120, 0], "right": [300, 161, 119, 0.01]}
    if not by_list:
        extract()
    for folder, values in given.items():
        word = f"--camera-params={','.join(map(str, values))}"
        if by_list:
            (tmp_path / "list.txt").write_text("\n".join(f"{folder}/{i}.jpg" for i in range(3)))
            extract(word, "--image-list", tmp_path / "list.txt")
        else:
            tiepoint("extract", photos / folder, db, word, "--device=cpu")
    shutil.copy(small / "0006.jpg", photos / "left/3.jpg")
    for _ in range(2):
        extract("--reset=image-list")
        assert params(db) == {name: given[name.split("/")[0]] for name in ids(db)}
    assert len(ids(db)) == 7
    extract("--camera-params=300,161,119,0.01")
    assert all(values == given["right"] for values in params(db).values())


@pytest.mark.parametrize("option", ["camera-params=280,160,120,0", "camera-model=FISHEYE"])
def test_a_new_folder_is_told_of_another_folders_intrinsics(
    extract, tiepoint, photos, small, db, option
):
    extract()
    tiepoint("extract", photos / "left", db, f"--{option}", "--device=cpu")
    (photos / "top").mkdir()
    shutil.copy(small / "0006.jpg", photos / "top/0.jpg")
    assert "a new folder, such as top/0.jpg" in extract()["said"]
    tiepoint("extract", photos / "top", db, "--reset", option.split("=")[0], "--device=cpu")
    assert "a new folder" not in extract()["said"]
    assert params(db)["left/0.jpg"] != params(db)["top/0.jpg"] == params(db)["right/0.jpg"]


def test_a_rigs_cameras_count_their_digital_zoom(extract, rig, photos, db):
    for folder, zoom in ("left", 1.0), ("right", 2.0):
        for photo in (photos / folder).iterdir():
            tag(photo, Make="Maker", FocalLengthIn35mmFilm=31, DigitalZoomRatio=zoom)
    extract(rig(LEFT, RIGHT | {"camera_model_name": "PINHOLE"}))
    assert params(db)["right/0.jpg"][0] == pytest.approx(2 * params(db)["left/0.jpg"][0])


def test_one_mask_serves_a_folder(extract, db, tmp_path):
    save_mask(tmp_path / "masks/left.png", 200)
    save_mask(tmp_path / "masks/left/1.png", 100)
    assert "no photo" not in extract("--masks", tmp_path / "masks")["said"]
    leftmost = {name: keypoints(db, name)[:, 0].min() // 100 for name in ids(db)}
    assert [leftmost[f"left/{index}.jpg"] for index in range(3)] == [2, 1, 2]
    assert leftmost["right/0.jpg"] == 0
    save_mask(tmp_path / "masks/left.png", 150)
    assert extract()["work"][0] == 2
