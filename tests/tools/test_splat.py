"""`export --format splat`, read back with pycolmap, json and Pillow."""

import json
import shutil
import subprocess

import numpy as np
import pycolmap
import pytest
from photo_edits import tag
from PIL import Image
from stored_models import stored_model
from true_poses import true_shots

import tiepoint as tp

WIDTH, FOCAL, K1 = 640, 576, -0.22


@pytest.fixture
def out(tmp_path):
    return tmp_path / "splat"


@pytest.fixture
def export(tiepoint, db, out):
    def run(*words, status=0, folder=out):
        return tiepoint("export", db, folder, "--format=splat", *words, status=status).stderr

    return run


@pytest.fixture(scope="module")
def render(program, tmp_path_factory):
    def run(*words):
        folder = tmp_path_factory.mktemp("lens")
        words = "--images=6", f"--width={WIDTH}", *words
        subprocess.run([program.with_name("tiepoint-render"), folder, *words], check=True)
        return folder / "images"

    return run


def project_by_transforms(out, name, points):
    """Follows nerfstudio's conventions, and uses nothing of sparse/0."""
    transforms = json.loads((out / "transforms.json").read_text())
    (frame,) = [transforms | f for f in transforms["frames"] if f["file_path"] == f"images/{name}"]
    matrix = np.array(frame["transform_matrix"])
    x, y, z = ((points - matrix[:3, 3]) @ matrix[:3, :3]).T
    assert Image.open(out / frame["file_path"]).size == (frame["w"], frame["h"])
    return np.column_stack(
        [frame["cx"] - frame["fl_x"] * x / z, frame["cy"] + frame["fl_y"] * y / z]
    )


def check_export(out):
    """Checks that all the files agree, and returns the model."""
    model = pycolmap.Reconstruction(out / "sparse/0")
    for camera in model.cameras.values():
        assert camera.model.name == "PINHOLE"
        assert list(camera.params[2:]) == [camera.width / 2, camera.height / 2]
    for image in model.images.values():
        points = np.array([model.points3D[seen.point3D_id].xyz for seen in image.points2D])
        pixels = image.camera.img_from_cam(image.cam_from_world() * points)
        assert project_by_transforms(out, image.name, points) == pytest.approx(pixels, abs=1e-6)
        assert np.linalg.norm(pixels - [seen.xy for seen in image.points2D], axis=1).mean() < 0.5
    cloud = pycolmap.Reconstruction()
    cloud.import_PLY(out / json.loads((out / "transforms.json").read_text())["ply_file_path"])
    assert cloud.num_points3D() == model.num_points3D() > 100
    assert cloud.points3D[1].xyz == pytest.approx(model.points3D[1].xyz, abs=1e-4)
    return model


def offsets_from_pinhole_render(photo, camera, ideal):
    """Returns how far the features of an exported photo are from those of a pinhole's."""
    extractor = tp.FeatureExtractor(device="cpu")
    ours, theirs = (extractor.extract(tp.read_photo(file).pixels) for file in (photo, ideal))
    matches = tp.FeatureMatcher(device="cpu", ratio=0.6).match(ours, theirs)
    found = (ours.keypoints[matches[:, 0], :2] - camera.params[2:]) * FOCAL / camera.params[:2]
    return found + np.array([320, 240]) - theirs.keypoints[matches[:, 1], :2]


def test_a_strong_lens_comes_out_as_a_true_pinhole(export, render, rendered, db, out):
    photos = render(f"--k1={K1}")
    tp.run(photos, db)
    export()
    model, stored = check_export(out), stored_model(db)
    camera = model.cameras[1]
    assert camera.width > WIDTH and camera.params[0] == pytest.approx(FOCAL, rel=0.002)
    # The truth is where the true lens puts each keypoint's ray.
    lens = pycolmap.Camera(
        model="SIMPLE_RADIAL", width=640, height=480, params=[FOCAL, 320, 240, K1]
    )
    seen = stored.observations
    for number, name in enumerate(stored.names):
        truth = FOCAL * lens.cam_from_img(seen.xy[seen.image == number].astype(float))
        pixels = project_by_transforms(out, name, stored.points[seen.track[seen.image == number]])
        assert np.linalg.norm(pixels - camera.params[2:] - truth, axis=1).mean() < 0.5
    offsets = offsets_from_pinhole_render(out / "images/0002.jpg", camera, rendered / "0002.jpg")
    assert len(offsets) > 500 and np.quantile(np.linalg.norm(offsets, axis=1), 0.8) < 0.5


def test_a_fisheye_is_cut_and_pixels_shrink_with_their_cameras(export, render, rendered, db, out):
    camera = {
        "camera_model": "OPENCV_FISHEYE",
        "camera_params": [230.4, 230.4, 320, 240, 0, 0, 0, 0],
    }
    tp.run(render("--fisheye"), db, **camera)
    assert "cut to a field of view of 120 degrees" in export()
    camera = check_export(out).cameras[1]
    assert np.degrees(2 * np.arctan(camera.width / 2 / camera.params[0])) == pytest.approx(
        120, abs=0.2
    )
    export("--force", "--max-field-of-view=60", "--max-image-size=200")
    camera = check_export(out).cameras[1]
    assert camera.width == 200 and camera.params[0] == pytest.approx(100 * 3**0.5, rel=0.005)
    offsets = offsets_from_pinhole_render(out / "images/0002.jpg", camera, rendered / "0002.jpg")
    assert np.abs(np.median(offsets, axis=0)).max() * camera.params[0] / FOCAL < 0.1


def test_the_files_tell_neither_orientation_nor_position(job, export, photos, small, out):
    for photo in photos.iterdir():
        east, north, _ = 10 * true_shots(small)[photo.name].centre
        gps = {"LatitudeRef": "N", "Latitude": (45, 0, 10 + north / 30.87), "LongitudeRef": "E"}
        tag(photo, gps=gps | {"Longitude": (7, 0, 10 + east / 21.9)}, Orientation=2)
    assert job("--model", out.with_name("sparse"))["model"]["pieces"][0]["gps"]
    export()
    check_export(out)
    assert all(not Image.open(photo).getexif() for photo in (out / "images").iterdir())
    assert not any(b"latitude" in file.read_bytes() for file in out.rglob("*.json"))


def test_every_photo_gets_a_mask_and_a_format_that_trainers_read(
    job, export, photos, out, tmp_path
):
    (tmp_path / "masks").mkdir()
    mask = Image.new("L", (320, 240), 255)
    mask.paste(0, (0, 0, 320, 60))
    mask.save(tmp_path / "masks/0000.jpg.png")
    clear = Image.open(photos / "0001.jpg").convert("RGBA")
    clear.paste((0, 0, 0, 0), (0, 0, 80, 240))
    clear.save(photos / "0001.png")
    (photos / "in a folder").mkdir()
    Image.open(photos / "0002.jpg").save(photos / "in a folder/0002.tif")
    Image.new("L", (320, 240)).save(photos / "0002.jpg")
    (photos / "0001.jpg").unlink()
    job("--masks", tmp_path / "masks", "--cameras=single")
    export()
    check_export(out)
    frames = json.loads((out / "transforms.json").read_text())["frames"]
    assert [Image.open(out / frame["file_path"]).format for frame in frames] == [
        "JPEG",
        "PNG",
        "JPEG",
        "JPEG",
    ]
    assert frames[3]["file_path"] == "images/in a folder/0002.tif.jpg"
    masks = [np.array(Image.open(out / frame["mask_path"])) for frame in frames]
    assert [(mask == 0).mean() for mask in masks] == pytest.approx([0.25, 0.25, 0, 0], abs=0.01)
    assert (
        set(np.unique(masks)) == {0, 255} and not masks[0][:55].any() and not masks[1][:, :75].any()
    )
    shutil.rmtree(tmp_path / "masks")
    assert "its mask is not where it was" in export("--force", status=1)


def test_a_model_far_from_its_origin_is_shifted_for_floats(job, export, small, db, out):
    job()
    positions = {
        name: shot.centre + np.array([5e5, 4e6, 0]) for name, shot in true_shots(small).items()
    }
    tp.align(db, out.with_name("sparse"), positions=positions)
    assert "the export's origin" in export()
    image = check_export(out).find_image_with_name("0000.jpg")
    shift = np.array(json.loads((out / "transforms.json").read_text())["applied_transform"])[:, 3]
    assert np.abs(image.projection_center()).max() < 10
    assert image.projection_center() - shift == pytest.approx(positions["0000.jpg"], abs=0.05)


def test_its_files_serve_as_known_poses(job, export, db, out, tmp_path):
    job()
    export()
    again = tmp_path / "again.db"
    tp.run(out / "images", again, poses=out / "transforms.json", model=tmp_path / "sparse")
    assert stored_model(again).centres == pytest.approx(stored_model(db).centres, abs=1e-9)
    assert stored_model(again).errors_px.mean() < 0.4


def test_it_replaces_only_its_own_files_and_never_a_photo(
    tiepoint, export, photos, db, out, tmp_path
):
    photos = photos.rename(tmp_path / "images")
    tiepoint("run", photos, db)
    before = db.read_bytes()
    assert "from 10 to 170" in export("--max-field-of-view=180", status=2)
    assert db.read_bytes() == before
    assert "lies in the photo folder" in export("--force", folder=tmp_path, status=1)
    assert not (tmp_path / "transforms.json").exists()
    export()
    assert "give --force" in export(status=1)
    (photos / "0003.jpg").unlink()
    tiepoint("run", photos, db)
    export("--force")
    assert len(list((out / "images").iterdir())) == check_export(out).num_reg_images() == 3
    (out / "images/0000.jpg").write_text("retouched")
    assert "0000.jpg: a file is where" in export("--force", status=1)
