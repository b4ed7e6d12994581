"""COLMAP's camera models, from the command line to the model and the exports."""

import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import pycolmap
import pytest

# Each is near the pinhole that rendered the photos, whose focal length is 288 px.
NEWER_MODELS = {
    "RAD_TAN_THIN_PRISM_FISHEYE": "288,288,160,120,0.3333,0.1333,0.054,0.022,0,0,"
    "0.0002,-0.0001,0.0002,0.0001,-0.0002,0.0001",
    "SIMPLE_DIVISION": "288,160,120,-0.002",
    "DIVISION": "288,288.1,160,120,0.002",
    "SIMPLE_FISHEYE": "305,160,120",
    "FISHEYE": "305,304,160,120",
    "EUCM": "288,288,160,120,0.004,1.2",
}


@pytest.mark.parametrize("model", NEWER_MODELS)
def test_pycolmap_finds_the_errors_that_align_wrote(job, tmp_path, model):
    camera = [f"--camera-model={model}", f"--camera-params={NEWER_MODELS[model]}"]
    job(*camera, "--model", tmp_path / "sparse")
    read = pycolmap.Reconstruction(tmp_path / "sparse/0")
    assert read.num_reg_images() == 4 and read.cameras[1].model.name == model
    written = {number: point.error for number, point in read.points3D.items()}
    read.update_point_3d_errors()
    assert max(abs(read.points3D[n].error - error) for n, error in written.items()) < 1e-4


def test_an_export_refuses_the_models_that_its_tool_lacks(tiepoint, job, db, tmp_path):
    job()
    out = tmp_path / "out"
    for model, params, cause, oldest in [
        (11, [288, 288, 160, 120, *[0.01] * 12], "RAD_TAN_THIN_PRISM_FISHEYE", "3.13"),
        (16, [288, 288, 160, 120, 0.6, 1], "EUCM", "4"),
        (17, [320, 240], "EQUIRECTANGULAR", "4"),
    ]:
        with closing(sqlite3.connect(db)) as connection, connection:
            values = (model, np.array(params, float).tobytes())
            connection.execute("UPDATE cameras SET model = ?, params = ?", values)
        job(command="verify")
        older = ["colmap", "--colmap-version", "3.8" if oldest == "3.13" else "3.13"]
        for form in (older, ["openmvg"], ["opensfm"], ["visualsfm"], ["bundler"]):
            assert cause in tiepoint("export", db, out, "--format", *form, status=1).stderr
            assert not out.exists()
        tiepoint("export", db, out, "--format=colmap", "--colmap-version", oldest)
        out.unlink()


def cameras_of(db):
    with pycolmap.Database.open(db) as database:
        return database.read_all_cameras()


def test_fisheye_photos_get_advice_and_then_their_focal_length(tiepoint, program, db, tmp_path):
    render = [program.with_name("tiepoint-render"), tmp_path, "--images=6", "--width=640"]
    subprocess.run([*render, "--fisheye"], check=True)
    photos = tmp_path / "images"
    assert "--camera-model OPENCV_FISHEYE" in tiepoint("run", photos, db).stderr
    assert np.isfinite(cameras_of(db)[0].cam_from_img(np.zeros((1, 2)))).all()
    said = tiepoint("run", photos, db, "--camera-model=OPENCV_FISHEYE").stderr
    assert "--camera-model" not in said
    (camera,) = cameras_of(db)
    assert camera.has_prior_focal_length
    assert camera.mean_focal_length() == pytest.approx(0.4 * 576, rel=0.03)


@pytest.mark.parametrize("model", ["SIMPLE_RADIAL", "OPENCV_FISHEYE"])
def test_a_camera_that_stands_still_is_not_calibrated(tiepoint, data, db, model):
    tiepoint("run", data / "hilti-rig/images/cam0", db, "--camera-model", model)
    (camera,) = cameras_of(db)
    assert not camera.has_prior_focal_length
    assert not camera.params[camera.extra_params_idxs()].any()
