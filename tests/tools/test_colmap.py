"""COLMAP's own code reads and reconstructs the very file that Tiepoint wrote."""

import itertools
import json
import shutil

import numpy as np
import pytest

pycolmap = pytest.importorskip("pycolmap")


def reconstruct(database, photos, out):
    options = pycolmap.IncrementalPipelineOptions(extract_colors=False, random_seed=0)
    models = pycolmap.incremental_mapping(database, photos, out, options)
    return max(models.values(), key=lambda model: model.num_reg_images())


def test_the_mapper_reconstructs_a_rendered_scene(tiepoint, rendered, tmp_path):
    database = tmp_path / "scene.db"
    tiepoint("run", rendered, database)
    model = reconstruct(database, rendered, tmp_path)
    assert model.num_reg_images() == 6
    assert model.num_points3D() > 500
    assert model.compute_mean_reprojection_error() < 0.5
    # Having been opened by COLMAP changes nothing for Tiepoint.
    again = json.loads(tiepoint("run", rendered, database, "--json").stdout)
    assert not any(again["done"].values())


@pytest.fixture(scope="module")
def fountain(tiepoint, data, tmp_path_factory):
    database = tmp_path_factory.mktemp("fountain") / "scene.db"
    tiepoint("run", data / "fountain-P11/images", database)
    return database


def test_the_mapper_registers_the_fountain_from_the_native_export(
    tiepoint, data, fountain, tmp_path
):
    tiepoint("export", fountain, tmp_path / "native.db", "--format=colmap", "--colmap-version=4")
    model = reconstruct(tmp_path / "native.db", data / "fountain-P11/images", tmp_path)
    assert model.num_reg_images() == 11


def test_the_global_mapper_registers_the_fountain(data, fountain, tmp_path):
    copy = shutil.copy(fountain, tmp_path)
    (model,) = pycolmap.global_mapping(copy, data / "fountain-P11/images", tmp_path).values()
    assert model.num_reg_images() == 11


@pytest.mark.parametrize(("scene", "count"), [("fountain-P11", 11), ("brighton-beach", 18)])
def test_the_mapper_registers_every_photo_from_surf(tiepoint, data, tmp_path, scene, count):
    tiepoint("run", data / scene / "images", tmp_path / "scene.db", "--features=surf")
    assert (
        reconstruct(tmp_path / "scene.db", data / scene / "images", tmp_path).num_reg_images()
        == count
    )


def test_colmaps_features_match_tiepoints(tiepoint, data, tmp_path):
    photos = data / "fountain-P11/images"
    names = sorted(path.name for path in photos.iterdir())
    (tmp_path / "half").mkdir()
    for name in names[::2]:
        (tmp_path / "half" / name).symlink_to(photos / name)
    database = tmp_path / "scene.db"
    tiepoint("extract", tmp_path / "half", database, "--max-image-size=1200")
    options = pycolmap.FeatureExtractionOptions(max_image_size=1200)
    pycolmap.extract_features(
        database, photos, names[1::2], pycolmap.CameraMode.SINGLE, extraction_options=options
    )
    tiepoint("match", database)
    for first, second in itertools.pairwise(names):
        assert (
            json.loads(tiepoint("info", database, first, second, "--json").stdout)["inliers"] > 500
        )
    assert reconstruct(database, photos, tmp_path).num_reg_images() == 11


def test_colmap_reads_the_cameras_and_positions_of_a_drone(tiepoint, data, tmp_path):
    tiepoint("extract", data / "brighton-beach/images", tmp_path / "scene.db", "--first-octave=2")
    with pycolmap.Database.open(tmp_path / "scene.db") as database:
        (camera,) = database.read_all_cameras()
        positions = np.array([prior.position for prior in database.read_all_pose_priors()])
        assert database.num_frames() == 18
    assert camera.has_prior_focal_length and camera.focal_length == pytest.approx(848.6, abs=0.1)
    assert positions.shape == (18, 3)
    assert np.allclose(positions[:, :2], [46.842, -91.994], atol=0.002)
