"""Holds the figures of alignment in docs/accuracy.md, on rendered scenes and public sets."""

import json
import sys
from pathlib import Path

import numpy as np
import pycolmap
import pytest
from stored_models import stored_model
from true_poses import as_dictionary, centre_errors, degrees_between, true_shots

import tiepoint as tp

sys.path.append(str(Path(__file__).parents[2] / "bench"))

import photos_to_model
import rendered_alignment


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        (name, seed)
        for name in rendered_alignment.SCENES
        for seed in range(1 if name == "loop" else 2)
    ],
)
def test_a_rendered_scene_holds(program, tmp_path, name, seed):
    scene = rendered_alignment.SCENES[name]
    outcome = rendered_alignment.align_scene(scene, seed, program.parent, tmp_path)
    assert outcome.holds_for(scene), outcome


@pytest.mark.parametrize("seed", [0, 4])
@pytest.mark.parametrize("camera", [(), ("--camera-params=360,200,150,0",)])
def test_the_far_end_of_a_corridor_does_not_bend_a_short_walk(program, tmp_path, camera, seed):
    scene = rendered_alignment.Scene("forwards", (12,), 400, camera)
    outcome = rendered_alignment.align_scene(scene, seed, program.parent, tmp_path)
    assert outcome.pieces == (12,) and outcome.rotation_error_degrees < 1, outcome


def test_flat_ground_keeps_the_focal_length_near_exifs(tiepoint, data, db, tmp_path):
    words = "run", data / "brighton-beach/images", db, "--model", tmp_path / "sparse", "--json"
    summary = json.loads(tiepoint(*words).stdout)
    (exif,), (piece,) = summary["cameras"], summary["model"]["pieces"]
    assert len(piece["names"]) == 18 and piece["gps"]["median_residual_m"] < 1
    assert piece["cameras"][0]["params"][0] == pytest.approx(exif["params"][0], rel=0.05)


def test_photos_of_flat_ground_are_localized_with_the_models_camera(data, db, tmp_path):
    photos = sorted((data / "brighton-beach/images").iterdir())
    listed = [photo.name for photo in photos[:12]]
    tp.run(photos[0].parent, db, image_list=listed, model=tmp_path / "sparse")
    height, localizer = np.median(stored_model(db).centres[:, 2]), tp.Localizer(db)
    for photo in photos[12:14]:
        found = localizer.localize(photo)
        rotation = pycolmap.Rotation3d(np.roll(found.qvec, -1)).matrix()
        assert not found.camera_estimated
        assert (-rotation.T @ found.tvec)[2] == pytest.approx(height, abs=1)


def test_the_fountain_is_localized_grown_and_triangulated_in_its_true_frame(data, db, tmp_path):
    photos, out = data / "fountain-P11/images", tmp_path / "sparse"
    shots = true_shots(photos)
    new = list(shots)[::5]
    tp.run(photos, db, image_list=set(shots) - set(new), max_features=4000)
    tp.align(db, out, positions={name: shot.centre for name, shot in shots.items()})
    before, localizer = stored_model(db), tp.Localizer(db)
    for name in new:
        found = localizer.localize(photos / name)
        rotation = pycolmap.Rotation3d(np.roll(found.qvec, -1)).matrix()
        assert degrees_between(rotation, shots[name].rotation) < 0.3
        assert np.linalg.norm(-rotation.T @ found.tvec - shots[name].centre) < 0.15
    assert localizer.localize(min((data / "fox/images").iterdir())).qvec is None
    tp.run(photos, db, reset="image_list", model=out)
    after = stored_model(db)
    moves = after.centres[[after.names.index(name) for name in before.names]] - before.centres
    assert np.linalg.norm(moves, axis=1).max() < 0.002 * np.ptp(before.centres, axis=0).max()
    tp.align(db, out, poses=as_dictionary(shots))
    assert len(stored_model(db).points) > 0.99 * len(after.points)


def test_known_poses_keep_look_alikes_apart_even_if_they_are_refined(data, db, tmp_path):
    photos = data / "street/images"
    shots = true_shots(photos)
    tp.run(photos, db, max_features=3000)
    tp.align(db, tmp_path / "sparse", poses=as_dictionary(shots), refine_poses=True)
    model = stored_model(db)
    assert centre_errors(model, shots).max() < 0.02 * np.ptp(model.centres, axis=0).max()


# Each limit is the best that either of COLMAP's mappers reaches, less 0.01 for the AUC. The
# fountain's needs its principal point, which they do not refine.
@pytest.mark.parametrize(
    ("name", "placed", "auc"),
    [
        ("fountain", 11, 0.975),
        ("reichstag", 10, 0.666),
        ("pipes", 14, 0.876),
        ("pipes-calibrated", 14, 0.929),
        ("buddha", 13, 0.921),
        ("buddha-calibrated", 13, 0.931),
        ("dino-calibrated", 6, 0.038),
        ("turntable", 37, 0),
    ],
)
def test_a_public_set_is_placed_as_well_as_by_colmap(program, data, db, name, placed, auc):
    scene = photos_to_model.SCENES[name]
    photos = data / scene.folder / "images"
    photos_to_model.run_front_end(str(program), scene, photos, db)
    model = photos_to_model.run_mapper(f"{program} align", db, photos, threads=2, seed=0)
    assert model.registered >= placed and model.auc >= auc, model
