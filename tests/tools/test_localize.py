"""`localize` and the Localizer, on the rendered hall in its true frame."""

import json
import shutil
import subprocess

import numpy as np
import pycolmap
import pytest
from PIL import Image
from stored_models import stored_model
from true_poses import degrees_between, true_shots

import tiepoint as tp

NEW = "0002.jpg"


@pytest.fixture(scope="module")
def shots(rendered):
    return true_shots(rendered)


@pytest.fixture(scope="module")
def scene(rendered, shots, tmp_path_factory):
    """A database with a model of all the photos but one. Read-only."""
    database = tmp_path_factory.mktemp("localize") / "scene.db"
    tp.run(rendered, database, image_list=[name for name in shots if name != NEW])
    tp.align(
        database, database.with_name("sparse"), positions={n: s.centre for n, s in shots.items()}
    )
    return database


@pytest.fixture(scope="module")
def localizer(scene):
    return tp.Localizer(scene)


def check_pose(qvec, tvec, shot, metres=0.02):
    rotation = pycolmap.Rotation3d(np.roll(qvec, -1)).matrix()
    assert degrees_between(rotation, shot.rotation) < 0.15
    assert np.linalg.norm(-rotation.T @ tvec - shot.centre) < metres


def test_it_gives_a_pose_or_the_reason_and_changes_nothing(
    tiepoint, program, scene, rendered, shots, tmp_path
):
    subprocess.run(
        [program.with_name("tiepoint-render"), tmp_path, "--images=1", "--width=640", "--seed=5"],
        check=True,
    )
    Image.new("L", (640, 480)).save(tmp_path / "blank.png")
    (tmp_path / "broken.jpg").write_text("not a photo")
    before = scene.read_bytes()
    photos = rendered / NEW, tmp_path / "images", tmp_path / "blank.png", tmp_path / "broken.jpg"
    found, *others = json.loads(tiepoint("localize", scene, *photos, "--json", status=3).stdout)[
        "photos"
    ]
    check_pose(found["qvec"], found["tvec"], shots[NEW])
    assert (
        found["name"] == str(photos[0]) and found["inliers"] > 300 and not found["camera_estimated"]
    )
    assert [one["outcome"] for one in others] == ["too_few_inliers", "too_few_features", "skipped"]
    assert all(
        one["qvec"] is one["tvec"] is one["inliers"] is None and one["reason"] for one in others
    )
    assert "may show another place" in tiepoint("localize", scene, *photos[:2]).stdout
    assert scene.read_bytes() == before


def test_files_and_arrays_give_one_pose_whose_inliers_reproject(localizer, scene, rendered):
    found = localizer.localize(rendered / NEW)
    assert np.array_equal(localizer.localize(tp.read_photo(rendered / NEW).pixels).qvec, found.qvec)
    assert tp.localize(scene, rendered / NEW, threads=1)["photos"][0]["qvec"] == list(found.qvec)
    camera = pycolmap.Camera(
        model=found.camera.model, width=640, height=480, params=found.camera.params
    )
    pose = pycolmap.Rigid3d(pycolmap.Rotation3d(np.roll(found.qvec, -1)), found.tvec)
    pixels = camera.img_from_cam(pose * stored_model(scene).points[found.inlier_points])
    assert np.median(np.linalg.norm(pixels - found.inlier_xy, axis=1)) < 0.5
    assert len(set(found.inlier_points)) == found.inliers


@pytest.mark.parametrize(
    ("box", "size", "focal"),
    [
        ((80, 60, 560, 420), (640, 480), 768),
        ((16, 12, 624, 468), (640, 480), 606.3),
        ((140, 0, 500, 480), (360, 480), 576),
    ],
)
def test_an_unknown_focal_length_is_estimated(localizer, rendered, shots, box, size, focal):
    zoomed = Image.open(rendered / NEW).resize(size, Image.Resampling.LANCZOS, box)
    found = localizer.localize(np.array(zoomed))
    assert found.camera_estimated and found.camera.params[0] == pytest.approx(focal, rel=0.01)
    check_pose(found.qvec, found.tvec, shots[NEW], metres=0.08)


@pytest.mark.parametrize(
    ("box", "size"),
    [
        ((0, 0, 440, 330), (440, 330)),
        ((260, 0, 640, 480), (380, 480)),
        ((0, 0, 640, 480), (640, 360)),
    ],
)
def test_a_crop_off_centre_or_a_stretched_photo_gets_no_wrong_pose(
    localizer, rendered, shots, box, size
):
    found = localizer.localize(
        np.array(Image.open(rendered / NEW).resize(size, Image.Resampling.LANCZOS, box))
    )
    rotation = pycolmap.Rotation3d(np.roll(found.qvec, -1)).matrix()
    assert degrees_between(rotation, shots[NEW].rotation) < 1
    assert np.linalg.norm(-rotation.T @ found.tvec - shots[NEW].centre) < 0.1


def test_a_smaller_copy_gets_the_models_camera_and_a_given_one_is_held(
    localizer, scene, rendered, shots
):
    found = localizer.localize(np.array(Image.open(rendered / NEW).reduce(2)))
    assert not found.camera_estimated
    check_pose(found.qvec, found.tvec, shots[NEW])
    camera = tp.Camera("PINHOLE", 640, 480, (577, 577, 320, 240))
    assert localizer.localize(rendered / NEW, camera).camera == camera
    summary = tp.localize(
        scene, rendered / NEW, camera_model="PINHOLE", camera_params=camera.params
    )
    assert summary["photos"][0]["camera"]["params"] == list(camera.params)
    with pytest.raises(tp.Error, match="but its camera is 64x48"):
        localizer.localize(rendered / NEW, tp.Camera("PINHOLE", 64, 48, (57, 57, 32, 24)))


def test_it_needs_a_current_model_but_no_photos_and_holds_no_lock(job, photos, small, db, tmp_path):
    job()
    with pytest.raises(tp.Error, match="holds no model; `tiepoint align`"):
        tp.Localizer(db)
    job("--model", tmp_path / "sparse")
    loaded = tp.Localizer(db)
    shutil.copy(small / "0004.jpg", photos)
    job()
    assert loaded.localize(small / "0004.jpg").outcome == "localized"
    with pytest.raises(tp.Error, match="out of date"):
        tp.Localizer(db)
    job("--model", tmp_path / "sparse")
    shutil.rmtree(photos)
    assert tp.Localizer(db).localize(small / "0005.jpg").outcome == "localized"


def test_surf_features_serve_too(job, small, db, tmp_path):
    job("--features=surf", "--model", tmp_path / "sparse")
    assert tp.Localizer(db).localize(small / "0004.jpg").outcome == "localized"
