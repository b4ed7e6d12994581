"""Holds the figures of alignment in docs/accuracy.md, on rendered scenes and public sets."""

import json
import sys
from pathlib import Path

import pytest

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


def test_flat_ground_keeps_the_focal_length_near_exifs(tiepoint, data, db, tmp_path):
    words = "run", data / "brighton-beach/images", db, "--model", tmp_path / "sparse", "--json"
    summary = json.loads(tiepoint(*words).stdout)
    (exif,), (piece,) = summary["cameras"], summary["model"]["pieces"]
    assert len(piece["names"]) == 18 and piece["gps"]["median_residual_m"] < 1
    assert piece["cameras"][0]["params"][0] == pytest.approx(exif["params"][0], rel=0.05)


# Each limit is the best that either of COLMAP's mappers reaches, less 0.01 for the AUC.
@pytest.mark.parametrize(
    ("name", "placed", "auc"),
    [
        ("fountain", 11, 0.921),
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
