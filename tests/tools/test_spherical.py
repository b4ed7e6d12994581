"""Spherical photos, on the rendered walk, whose operator stays put below the seam."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pycolmap
import pytest
from databases import content, keypoints, sql, verified
from PIL import Image
from test_splat import project_by_transforms
from true_poses import degrees_between, true_shots

import tiepoint as tp

sys.path.append(str(Path(__file__).parents[2] / "bench"))

import spherical
from model_poses import read_poses
from scene_database import SceneDatabase

WIDTH, COUNT = 1024, 8
QUICK = "--max-features=1500"


@pytest.fixture(scope="module")
def walk(program, tmp_path_factory):
    """A folder of `images`, `cameras.txt`, `scene.db` and `sparse`, to be left as they are."""
    out = tmp_path_factory.mktemp("spherical")
    size = f"--images={COUNT}", f"--width={WIDTH}"
    render = program.with_name("tiepoint-render")
    subprocess.run([render, out, "--scene=spherical", *size], check=True)
    run = program, "run", out / "images", out / "scene.db", "--model", out / "sparse"
    subprocess.run([*run, QUICK, "--quiet"], check=True)
    return out


@pytest.fixture
def photos(walk, tmp_path):
    """The first four photos, without their tags."""
    (tmp_path / "photos").mkdir()
    for photo in sorted((walk / "images").iterdir())[:4]:
        Image.open(photo).save(tmp_path / "photos" / photo.with_suffix(".png").name)
    return tmp_path / "photos"


def test_the_walk_is_aligned_upright_by_matches_all_round(walk):
    assert spherical.model_auc(walk / "sparse/0", walk / "scene.db", walk / "cameras.txt") > 0.95
    across_seam, behind = spherical.shares_of_inliers(walk / "scene.db", WIDTH)
    assert across_seam > 0.02 and behind > 0.2
    model = pycolmap.Reconstruction(walk / "sparse/0")
    (camera,) = model.cameras.values()
    assert (camera.model.name, list(camera.params)) == ("EQUIRECTANGULAR", [WIDTH, WIDTH / 2])
    shots = true_shots(walk / "images")
    for name, rotation, _ in zip(*read_poses(walk / "sparse/0"), strict=True):
        assert rotation[:, 2] == pytest.approx(shots[name].rotation[:, 2], abs=0.03)


def test_the_operator_is_matched_but_gives_no_inliers(walk):
    def count_still(pairs):
        return sum((np.abs(a - b).max(1) < 0.5).sum() for _, _, a, b, *_ in pairs)

    db = SceneDatabase(walk / "scene.db")
    assert count_still(db.raw_matches()) > 500
    assert count_still(db.verified()) < 10


def test_an_operator_who_sways_links_no_photos(job, photos, db):
    """The two photos share only the operator, who has moved by two pixels."""
    (photos / "0002.png").unlink()
    (photos / "0003.png").unlink()
    first = np.array(Image.open(photos / "0000.png"))
    second = 255 - first
    lowest = slice(WIDTH * 35 // 100, None)
    second[lowest] = np.roll(first, 2, 1)[lowest]
    Image.fromarray(second).save(photos / "0001.png")
    job("--camera-model=EQUIRECTANGULAR", QUICK)
    assert sql(db, "SELECT rows > 100 FROM matches") == [(1,)] and not verified(db)


def test_an_ordinary_photo_that_gets_the_model_too_is_named(job, photos):
    Image.open(photos / "0002.png").crop((0, 0, 400, 300)).save(photos / "0002.png")
    said = job("--camera-model=EQUIRECTANGULAR", QUICK, command="extract")["said"]
    assert "1 photo(s) get EQUIRECTANGULAR" in said and "the first is 0002.png" in said


def test_colmaps_mapper_takes_the_database(walk, db, tmp_path):
    shutil.copy(walk / "scene.db", db)
    options = pycolmap.IncrementalPipelineOptions(extract_colors=False, random_seed=0)
    (model,) = pycolmap.incremental_mapping(db, walk / "images", tmp_path, options).values()
    assert model.num_reg_images() == COUNT and model.compute_mean_reprojection_error() < 0.5


def test_features_on_the_seam_are_found_once_and_none_at_the_poles(job, photos, db):
    pixels = np.array(Image.open(photos / "0000.png"))
    Image.fromarray(np.roll(pixels, WIDTH // 2, 1)).save(photos / "0001.png")
    job("--camera-model=EQUIRECTANGULAR", command="extract")
    found, turned = (keypoints(db, name).copy() for name in ("0000.png", "0001.png"))
    assert 0 <= found[:, 0].min() < 1 and WIDTH - 1 < found[:, 0].max() < WIDTH
    assert np.abs(found[:, 1] / (WIDTH / 2) - 0.5).max() * 180 == pytest.approx(72, abs=1)
    turned[:, 0] = (turned[:, 0] + WIDTH / 2) % WIDTH
    at_seam, expected = (k[np.abs(k[:, 0] - WIDTH / 2) > WIDTH / 2 - 8] for k in (found, turned))
    assert len(at_seam) == len(expected) > 20
    assert np.abs(at_seam[:, None] - expected).max(2).min(1).max() < 0.05


def test_a_learned_extractor_sees_across_the_seam_too(photos, db):
    def find_dot(image):
        y, x = np.nonzero(image[..., 0] == 255)
        return np.column_stack([x, y]) + 0.5, np.tile(np.arange(32.0), (len(x), 1))

    pixels = np.zeros((WIDTH // 2, WIDTH), np.uint8)
    pixels[[5, 200, 300], [500, 0, WIDTH - 1]] = 255
    Image.fromarray(pixels).save(photos / "0000.png")
    options = {"camera_model": "EQUIRECTANGULAR", "image_list": ["0000.png"], "device": "cpu"}
    tp.extract(photos, db, extractor=find_dot, max_image_size=2 * WIDTH, **options)
    assert keypoints(db, "0000.png")[:, :2].tolist() == [[0.5, 200.5], [WIDTH - 0.5, 300.5]]


def test_the_model_is_suggested_and_a_rerun_with_it_equals_a_fresh_run(job, fresh, db):
    assert "--camera-model EQUIRECTANGULAR" in job(QUICK)["said"]
    again = job("--camera-model=EQUIRECTANGULAR")
    assert again["work"] == (4, 6, 6) and "warning" not in again["said"]
    assert content(db) == fresh(QUICK, "--camera-model=EQUIRECTANGULAR")
    assert job()["work"] == (0, 0, 0)
    assert job("--reset=camera-model", command="extract")["work"][0] == 4


@pytest.mark.parametrize("command", ["match", "verify"])
def test_a_model_that_is_changed_without_the_photos_asks_for_a_run(job, fresh, photos, db, command):
    Image.open(photos / "0002.png").crop((0, 0, 400, 300)).save(photos / "0002.png")
    (photos / "0003.png").unlink()
    few, sphere = "--max-features=300", "--camera-model=EQUIRECTANGULAR"
    job(few)
    plain = content(db)
    for option, expected in (sphere, fresh(few, sphere)), ("--reset=camera-model", plain):
        said = job(option, command=command)["said"]
        assert "3 image(s), such as 0000.png, keep the features" in said
        assert ("1 photo(s) get EQUIRECTANGULAR" in said) == (option == sphere)
        again = job()
        assert again["work"][0] == 3 and "keep the features" not in again["said"]
        assert content(db) == expected


def test_nothing_is_suggested_for_ordinary_photos_of_that_shape(tiepoint, rendered, db, tmp_path):
    (tmp_path / "wide").mkdir()
    for photo in sorted(rendered.iterdir())[:4]:
        Image.open(photo).crop((0, 80, 640, 400)).save(tmp_path / "wide" / photo.name, quality=95)
    assert "EQUIRECTANGULAR" not in tiepoint("run", tmp_path / "wide", db, QUICK).stderr


def test_ordinary_photos_join_spherical_ones(tiepoint, walk, rendered, db, tmp_path):
    shutil.copytree(walk / "images", tmp_path / "mixed")
    shutil.copytree(rendered, tmp_path / "mixed/plain")
    tiepoint("run", tmp_path / "mixed", db, "--model", tmp_path / "sparse", QUICK)
    shots = true_shots(walk / "images") | {f"plain/{n}": s for n, s in true_shots(rendered).items()}
    names, rotations, _ = read_poses(tmp_path / "sparse/0")
    assert sorted(names) == sorted(shots)
    frames = [shots[name].rotation.T @ turn for name, turn in zip(names, rotations, strict=True)]
    assert max(degrees_between(frames[0], frame) for frame in frames) < 0.5


def test_a_photo_is_localized_with_or_without_its_tag(tiepoint, walk, rendered, tmp_path):
    pixels = np.array(Image.open(walk / "images/0003.jpg"))
    Image.fromarray(np.roll(pixels, WIDTH // 2, 1)).save(tmp_path / "turned.png")
    photos = walk / "images/0003.jpg", tmp_path / "turned.png", rendered / "0002.jpg"
    found = json.loads(tiepoint("localize", walk / "scene.db", *photos, "--json").stdout)["photos"]
    models = [photo["camera"]["model"] for photo in found]
    assert models == ["EQUIRECTANGULAR", "EQUIRECTANGULAR", "SIMPLE_RADIAL"]
    same, turned, _ = (pycolmap.Rotation3d(np.roll(p["qvec"], -1)).matrix() for p in found)
    assert degrees_between(same, read_poses(walk / "sparse/0")[1][3]) < 0.05
    assert degrees_between(turned, np.diag([-1, 1, -1]) @ same) < 0.05


def test_the_splat_export_has_the_faces_of_a_cube(tiepoint, walk, db, tmp_path):
    shutil.copy(walk / "scene.db", db)
    tiepoint("export", db, tmp_path / "splat", "--format=splat", "--images", walk / "images")
    model = pycolmap.Reconstruction(tmp_path / "splat/sparse/0")
    errors = []
    for view in model.images.values():
        points = np.reshape(
            [model.points3D[seen.point3D_id].xyz for seen in view.points2D], (-1, 3)
        )
        projected = project_by_transforms(tmp_path / "splat", view.name, points)
        errors += [
            np.linalg.norm(p - seen.xy) for p, seen in zip(projected, view.points2D, strict=True)
        ]
    assert np.mean(errors) < 0.5
    whole = pycolmap.Reconstruction(walk / "sparse/0")
    assert model.num_reg_images() == 6 * COUNT
    assert len(errors) == whole.compute_num_observations()
    original, pixels = whole.find_image_with_name("0003.jpg"), Image.open(walk / "images/0003.jpg")
    for face in "front", "right", "back", "left", "up", "down":
        view = model.find_image_with_name(f"0003_{face}.jpg")
        shown = np.array(Image.open(tmp_path / "splat/images" / view.name).convert("L"), float)
        grid = np.argwhere(np.ones_like(shown))[:, ::-1] + 0.5
        rays = np.column_stack([view.camera.cam_from_img(grid), np.ones(len(grid))])
        turn = original.cam_from_world().rotation * view.cam_from_world().rotation.inverse()
        x, y = original.camera.img_from_cam(turn * rays).astype(int).T
        expected = np.array(pixels)[np.minimum(y, WIDTH // 2 - 1), x % WIDTH]
        assert np.corrcoef(shown.ravel(), expected)[0, 1] > 0.95, face


def test_a_view_may_not_take_another_photos_name(tiepoint, job, photos, db, tmp_path):
    (photos / "0001.png").rename(photos / "0000_left.png")
    job(QUICK, "--camera-model=EQUIRECTANGULAR")
    refusal = tiepoint("export", db, tmp_path / "splat", "--format=splat", status=1).stderr
    assert "0000_left.png" in refusal and not (tmp_path / "splat").exists()


def test_a_tagged_clip_gives_the_same_walk(tiepoint, walk, db, tmp_path):
    spherical.encode_spherical_clip(walk / "images", tmp_path / "walk.mp4")
    tiepoint("run", tmp_path / "walk.mp4", db, "--model", tmp_path / "sparse", QUICK)
    assert sql(db, "SELECT model FROM cameras") == [(17,)]
    assert spherical.model_auc(tmp_path / "sparse/0", db, walk / "cameras.txt") > 0.95


def test_the_report_trusts_the_model(tiepoint, walk, db, tmp_path):
    shutil.copy(walk / "scene.db", db)
    words = "report", db, tmp_path / "report.html", "--images", walk / "images", "--json"
    assert json.loads(tiepoint(*words).stdout)["outlook"] == "good"
