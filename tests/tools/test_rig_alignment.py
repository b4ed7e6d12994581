"""`align` with a rig, with pycolmap as the model's reader."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pycolmap
import pytest
from photo_edits import tag
from true_poses import true_shots

sys.path.append(str(Path(__file__).parents[2] / "bench"))

import rig_alignment


@pytest.fixture
def photos(rendered_rig, tmp_path):
    return shutil.copytree(rendered_rig, tmp_path / "walk") / "images"


@pytest.fixture
def rig(photos):
    return photos.parent / "rig.json"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "sparse"


@pytest.fixture
def align(job, rig, out):
    """Returns the summary's model, with what the program said."""

    def run():
        summary = job("--rig", rig, "--model", out, "--max-features=400")
        return summary["model"] | {"said": summary["said"]}

    return run


def read_model(folder, piece):
    """pycolmap takes the poses from the rigs and frames, so their error must be the summary's."""
    model = pycolmap.Reconstruction(folder)
    model.update_point_3d_errors()
    assert model.compute_mean_reprojection_error() == pytest.approx(piece["mean_error_px"], 1e-4)
    assert model.num_reg_images() == len(piece["names"])
    return model


def scale_of(model, photos):
    shots = true_shots(photos)
    centres = [(one.projection_center(), shots[one.name].centre) for one in model.images.values()]
    found, true = np.var(centres, axis=0).sum(1)
    return np.sqrt(found / true)


def test_unknown_poses_come_out_within_a_fifth_of_a_degree(program, photos):
    outcome = rig_alignment.align_rig(rig_alignment.POSES, program.parent, photos.parent)
    assert outcome.share_placed == 1 and outcome.mount_error_degrees < 0.2
    assert outcome.centre_error < 0.005


def test_a_given_rig_is_held_and_keeps_its_scale_as_photos_come(align, tiepoint, photos, db, out):
    late = (photos / "left/0005.jpg").rename(photos.parent / "late.jpg")
    (piece,) = align()["pieces"]
    model = read_model(out / "0", piece)
    with pycolmap.Database.open(db) as database:
        (given,) = database.read_all_rigs()
        assert set(model.frames) == {frame.frame_id for frame in database.read_all_frames()}
    for sensor, pose in given.non_ref_sensors.items():
        found = model.rigs[given.rig_id].sensor_from_rig(sensor)
        assert found.matrix() == pytest.approx(pose.matrix(), abs=1e-9)
    assert (piece["frame"], len(piece["names"]), piece["loose"]) == ("rig", 17, [])
    assert scale_of(model, photos) == pytest.approx(1, abs=0.03)
    again = align()
    assert not again["aligned"] and again["pieces"] == [piece]
    late.rename(photos / "left/0005.jpg")
    grown = align()
    assert "keeps its frame" in grown["said"] and "warning" not in grown["said"]
    assert grown["pieces"][0]["rigs"][0]["scale"] == pytest.approx(1, 1e-9)
    told = tiepoint("report", db, out / "report.html").stdout
    assert "This reconstructs in one piece, with all 18 photos." in told


def test_a_wrong_pose_is_named_and_estimated(align, rig, out):
    align()
    (wrong,) = json.loads(rig.read_text())
    wrong["cameras"][2]["cam_from_rig_rotation"] = [1, 0, 0, 0]
    rig.write_text(json.dumps([wrong]))
    model = align()
    assert model["aligned"] and "contradict the given poses" in model["said"]
    assert "the camera of up/0000.jpg is turned 119." in model["said"]
    (piece,) = model["pieces"]
    assert not any(camera["as_given"] for camera in piece["rigs"][0]["cameras"])
    assert read_model(out / "0", piece).num_rigs() == 1 and piece["frame"] == "arbitrary"


def scale_baselines(rig, factor):
    (scaled,) = json.loads(rig.read_text())
    for camera in scaled["cameras"][1:]:
        camera["cam_from_rig_translation"] = [
            factor * x for x in camera["cam_from_rig_translation"]
        ]
    rig.write_text(json.dumps([scaled]))


def test_another_unit_of_the_rig_is_named_as_the_cause_of_another_scale(align, rig, photos, out):
    align()
    for factor, unit in (1000, 1000), (0.001, 1):
        scale_baselines(rig, factor)
        model = align()
        told = re.search(
            r"is (\S+) times as large.* unit has changed.* up to (\S+)%", model["said"]
        )
        assert float(told[1]) == pytest.approx(factor, 0.01) and float(told[2]) < 1
        (piece,) = model["pieces"]
        assert scale_of(read_model(out / "0", piece), photos) == pytest.approx(unit, 0.03)


def test_photos_of_another_instant_are_placed_on_their_own(align, photos, out):
    shutil.copy(photos / "up/0004.jpg", photos / "up/0005.jpg")
    model = align()
    assert "1 photo(s) do not move with their rig, such as up/0005.jpg" in model["said"]
    (piece,) = model["pieces"]
    assert piece["loose"] == ["up/0005.jpg"]
    assert read_model(out / "0", piece).num_frames() == 7


def test_a_camera_that_is_not_synchronised_is_a_piece_of_its_own(align, photos, out):
    for number in reversed(range(6)):
        (photos / f"up/{number:04}.jpg").rename(photos / f"up/{number + 1:04}.jpg")
    model = align()
    assert "the rig cannot join the pieces that share 5 frame(s)" in model["said"]
    read = [read_model(out / str(n), piece) for n, piece in enumerate(model["pieces"])]
    assert [(one.num_rigs(), one.num_cameras()) for one in read] == [(1, 2), (1, 1)]


def tag_positions(photos, scale):
    for name, shot in true_shots(photos).items():
        east, north, up = scale * shot.centre
        gps = {"LatitudeRef": "N", "Latitude": (45, 0, 10 + north / 30.87), "Altitude": 300 + up}
        tag(photos / name, gps=gps | {"LongitudeRef": "E", "Longitude": (7, 0, 10 + east / 21.9)})


def test_a_frame_on_the_earth_stays_in_metres_when_the_rigs_unit_changes(align, rig, photos):
    tag_positions(photos, 20)
    scale_baselines(rig, 20)
    assert align()["pieces"][0]["rigs"][0]["scale"] == pytest.approx(1, 1e-9)
    scale_baselines(rig, 1000)
    model = align()
    (piece,) = model["pieces"]
    assert piece["frame"] == "gps" and piece["rigs"][0]["scale"] == pytest.approx(0.001, 0.03)
    assert "times as long as given" in model["said"]


def test_gps_in_another_unit_overrules_the_rig(align, photos):
    tag_positions(photos, 20)
    model = align()
    (piece,) = model["pieces"]
    assert piece["frame"] == "gps" and piece["rigs"][0]["scale"] == pytest.approx(20, rel=0.03)
    assert "times as long as given" in model["said"]


def rig_of_kalibr(folder):
    """Converts Kalibr's camera chains, each of which calls its first camera cam0."""

    def numbers(chain, key):
        lines = re.search(rf"{key}:\n((?: +- .*\n)+)", chain)[1].splitlines()
        return np.array([line.split()[-1] for line in lines], float)

    text = "".join(file.read_text() for file in sorted(folder.glob("*.yaml")))
    chains = re.split(r"(?m)^cam\d:", text)[1:]
    from_imu = [numbers(chain, "T_cam_imu").reshape(4, 4) for chain in chains]
    cameras = []
    for number, chain in enumerate(chains):
        pose = from_imu[number] @ np.linalg.inv(from_imu[0])
        pinhole = numbers(chain, "intrinsics") + np.array([0, 0, 0.5, 0.5])
        camera = {
            "image_prefix": f"cam{number}/",
            "camera_model_name": "OPENCV_FISHEYE",
            "camera_params": [*pinhole, *numbers(chain, "distortion_coeffs")],
        }
        mount = {
            "cam_from_rig_rotation": list(np.roll(pycolmap.Rotation3d(pose[:3, :3]).quat, 1)),
            "cam_from_rig_translation": list(pose[:3, 3]),
        }
        cameras.append(camera | (mount if number else {"ref_sensor": True}))
    return [{"cameras": cameras}]


# With few features, the photos give no model without their rig.
@pytest.mark.parametrize("features", [8192, 800])
def test_a_real_rig_that_stands_still_is_held_as_calibrated(
    tiepoint, data, db, out, tmp_path, features
):
    rig = tmp_path / "rig.json"
    rig.write_text(json.dumps(rig_of_kalibr(data / "hilti-rig")))
    options = "--rig", rig, "--model", out, f"--max-features={features}", "--json"
    done = tiepoint("run", data / "hilti-rig/images", db, *options)
    (piece,) = json.loads(done.stdout)["model"]["pieces"]
    assert len(piece["names"]) == 16 and piece["frame"] == "rig" and "warning" not in done.stderr
    assert [one.num_sensors() for one in read_model(out / "0", piece).rigs.values()] == [5]
