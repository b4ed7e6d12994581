"""The commands of the tutorial and of each recipe do what their page says, on rendered scenes."""

import json
import re
import shutil
import subprocess

import documented
import numpy as np
import pycolmap
import pytest
from databases import keypoints
from pages import ROOT, Reader
from photo_edits import tag
from PIL import Image
from true_poses import degrees_between, true_shots

# The test of a page is named after it, as test_phone_video is after phone-video.md.
PAGES = {
    "test_" + page.stem.replace("-", "_"): page
    for page in [ROOT / "docs/tutorial.md", *sorted((ROOT / "docs/recipes").glob("*.md"))]
}
METRES_PER_ARC_SECOND = 30.8


@pytest.fixture
def reader(request, program, tmp_path):
    """Follows the test's page in `tmp_path`, and fails if the test skips any of its commands."""
    reader = Reader(PAGES[request.node.originalname], tmp_path, program.parent)
    yield reader
    assert not reader.headings_not_followed()


@pytest.fixture
def render(program, tmp_path):
    """Renders a scene into `photos/`, and returns its true cameras by name."""

    def run(*words):
        out = tmp_path / "rendered"
        subprocess.run([program.with_name("tiepoint-render"), out, *words], check=True)
        (out / "images").rename(tmp_path / "photos")
        return true_shots(out / "images")

    return run


def placed(folder):
    """Returns the images of the largest piece in `folder`/sparse, by name."""
    model = pycolmap.Reconstruction(folder / "sparse/0")
    return {image.name: image.cam_from_world() for image in model.images.values()}


def centres(poses, names):
    return np.array([poses[name].inverse().translation for name in names])


def true_centres(shots):
    return np.array([shot.centre for shot in shots.values()])


def worst_rotation_error(poses, shots):
    """Returns the largest error of any photo's rotation relative to the first, in degrees."""
    found = [pose.rotation.matrix() for pose in poses.values()]
    true = [shots[name].rotation for name in poses]
    return max(
        degrees_between(mine @ found[0].T, its @ true[0].T)
        for mine, its in zip(found, true, strict=True)
    )


def ply_points(file):
    return int(re.search(rb"element vertex (\d+)", file.read_bytes())[1])


def splat_views(folder):
    """Returns the views of transforms.json, whose images must exist and be in COLMAP's model."""
    views = json.loads((folder / "transforms.json").read_text())["frames"]
    assert all((folder / view["file_path"]).is_file() for view in views)
    assert len(placed(folder)) == len(views)
    return views


def save_white_box(path, size, box):
    mask = Image.new("L", size)
    mask.paste(255, box)
    mask.save(path)


def test_every_page_has_a_test():
    assert len(PAGES) > 1 and set(PAGES) <= set(globals())


def test_the_options_that_the_pages_suggest_exist(program):
    """The tables of cures name options that no block of commands runs."""
    known = set(documented.flags(program))
    for page in PAGES.values():
        snippets = re.findall(r"`(--[^`\n]+)`", page.read_text())
        assert set(re.findall(r"--[\w-]+", " ".join(snippets))) <= known, page.name


def test_tutorial(reader, tmp_path):
    reader.follow(
        "Make some photos",
        "Make a model",
        "Look at the files",
        "Check the model",
        "Run it again",
        "Export it",
    )
    hall = tmp_path / "hall"
    poses, shots = placed(hall), true_shots(hall / "images")
    assert len(poses) == 12 and worst_rotation_error(poses, shots) < 0.5
    (camera,) = pycolmap.Reconstruction(hall / "sparse/0").cameras.values()
    assert camera.focal_length == pytest.approx(432, 0.01)
    files = {file.stem for file in (hall / "sparse/0").iterdir()}
    assert files == {"cameras", "images", "points3D", "rigs", "frames"}
    assert (hall / "report.html").is_file() and ply_points(hall / "points.ply") > 5000
    assert len(splat_views(hall / "splat")) == 12


def test_drone_survey(reader, render, tmp_path):
    shots = render("--scene=relief", "--images=9", "--width=240")
    for name, shot in shots.items():
        # The survey lies on the equator, where a second of arc is as long east as north.
        east, north = shot.centre[:2] / METRES_PER_ARC_SECOND
        gps = {"Latitude": (0, 0, north), "Longitude": (30, 0, east), "Altitude": shot.centre[2]}
        gps |= {"LatitudeRef": "N", "LongitudeRef": "E"}
        tag(tmp_path / "photos" / name, gps=gps, FocalLengthIn35mmFilm=31)
    true = true_centres(shots)

    reader.follow("Make the model")
    found = centres(placed(tmp_path), shots)
    assert found - found.mean(0) == pytest.approx(true - true.mean(0), abs=2)
    origin = json.loads((tmp_path / "sparse/0/georeference.json").read_text())
    assert (origin["latitude"], origin["longitude"]) == pytest.approx((0, 30), abs=0.01)
    assert ply_points(tmp_path / "points.ply") > 1000
    cloud = (tmp_path / "points.ply").read_bytes()

    utm = true + np.array([576000, 5188000, 0])
    rows = [",".join(map(str, [name, *place])) for name, place in zip(shots, utm, strict=True)]
    header = reader.block("csv").splitlines()[0]
    (tmp_path / "positions.csv").write_text("\n".join([header, *rows]))
    reader.follow("Use your own coordinates")
    assert centres(placed(tmp_path), shots) == pytest.approx(utm, abs=2)
    assert (tmp_path / "points.ply").read_bytes() != cloud


def test_phone_video(reader, render, tmp_path):
    shots = render("--images=8", "--width=400")
    words = ["-v", "error", "-i", "photos/%04d.jpg", "-crf", "16", "-pix_fmt", "yuv420p"]
    subprocess.run(["ffmpeg", *words, "clip.mp4"], cwd=tmp_path, check=True)
    shutil.rmtree(tmp_path / "photos")

    reader.follow("Make the folder")
    frames = {frame.name for frame in (tmp_path / "scene.frames").glob("*.jpg")}
    poses = placed(tmp_path / "splat")
    assert len(frames) >= 8 and set(poses) == frames
    assert worst_rotation_error(poses, {f"frame_00{name}": shots[name] for name in shots}) < 1
    assert len(splat_views(tmp_path / "splat")) == len(frames)
    cameras = pycolmap.Reconstruction(tmp_path / "splat/sparse/0").cameras.values()
    assert {camera.model.name for camera in cameras} == {"PINHOLE"}


def test_turntable(reader, render, tmp_path):
    shots = render("--scene=turntable", "--images=24", "--width=280")
    reader.follow("Make the model")
    poses = placed(tmp_path)
    assert len(poses) == 24 and worst_rotation_error(poses, shots) < 5
    assert ply_points(tmp_path / "points.ply") > 300

    save_white_box(tmp_path / "mask.png", (280, 210), (30, 40, 250, 210))
    reader.follow("Mask the background")
    assert keypoints(tmp_path / "scene.db", "0000.jpg")[:, 1].min() >= 40
    assert worst_rotation_error(placed(tmp_path), shots) < 5
    assert len(splat_views(tmp_path / "splat")) == len(list(tmp_path.glob("splat/masks/*"))) == 24


def test_360_camera(reader, render, tmp_path):
    shots = render("--scene=spherical", "--images=6", "--width=512")
    reader.follow("Make the model")
    poses = placed(tmp_path)
    assert len(poses) == 6 and worst_rotation_error(poses, shots) < 1

    save_white_box(tmp_path / "mask.png", (512, 256), (0, 0, 512, 180))
    reader.follow("Export for a splat trainer")
    assert len(splat_views(tmp_path / "splat")) == 6 * 6
    assert Image.open(tmp_path / "splat/masks/0000_down.png").getextrema()[0] == 0
    assert Image.open(tmp_path / "splat/masks/0000_up.png").getextrema()[0] > 0

    # Saving a photo again drops its tags, as an editor does.
    for photo in (tmp_path / "photos").iterdir():
        Image.fromarray(np.array(Image.open(photo))).save(photo, quality=95)
    reader.follow("If the photos have no metadata")
    poses = placed(tmp_path)
    assert len(poses) == 6 and worst_rotation_error(poses, shots) < 1


def test_rig(reader, render, tmp_path):
    # The page's file describes the rendered rig at 1280x960, which would take too long.
    shots = render("--scene=rig", "--images=18", "--width=240")
    rigs = json.loads(reader.block("json"))
    for camera in rigs[0]["cameras"]:
        camera["camera_params"] = [value * 240 / 1280 for value in camera["camera_params"]]
    (tmp_path / "rig.json").write_text(json.dumps(rigs))

    assert "warning" not in reader.follow("Make the model")
    poses = placed(tmp_path)
    assert len(poses) == 18 and worst_rotation_error(poses, shots) < 0.5
    spread = centres(poses, shots).var(0).sum()
    assert np.sqrt(spread / true_centres(shots).var(0).sum()) == pytest.approx(1, abs=0.05)


def test_failed_capture(reader, render, tiepoint, tmp_path):
    shots = render("--fisheye", "--images=6", "--width=560")
    Image.new("RGB", (560, 420)).save(tmp_path / "photos/0006.jpg")
    reader.follow("Get the verdict")
    error_before = worst_rotation_error(placed(tmp_path), shots)

    reader.follow("Apply the cure")
    poses = placed(tmp_path)
    assert len(poses) == 6 and worst_rotation_error(poses, shots) < 0.2 < error_before

    reader.follow("Exclude false pairs")
    pair = tiepoint("info", tmp_path / "scene.db", "0000.jpg", "0005.jpg", "--json")
    assert json.loads(pair.stdout)["outcome"] == "excluded" and len(placed(tmp_path)) == 6


def test_adding_photos(reader, render, tmp_path):
    old = list(render("--images=8", "--width=320"))[:6]
    (tmp_path / "more").mkdir()
    for name in "0006.jpg", "0007.jpg":
        (tmp_path / "photos" / name).rename(tmp_path / "more" / name)
    everything = {*old, "day2/0006.jpg", "day2/0007.jpg"}
    reader.follow("Start from a model")
    before = centres(placed(tmp_path), old)

    # The page gives two ways to go on from here, and each gets a copy of the folder.
    for way in "adjusted", "exact":
        shutil.copytree(
            tmp_path, tmp_path / way, ignore=shutil.ignore_patterns("adjusted", "exact")
        )

    reader.folder = tmp_path / "adjusted"
    assert "2 images extracted" in reader.follow("Add the photos")
    poses = placed(reader.folder)
    assert set(poses) == everything
    assert centres(poses, old) == pytest.approx(before, abs=0.01 * np.ptp(before, axis=0).max())

    reader.folder = tmp_path / "exact"
    reader.follow("Keep the old poses exactly")
    poses = placed(reader.folder)
    assert set(poses) == everything and centres(poses, old) == pytest.approx(before, abs=1e-9)


def test_colmap_script(reader, render, tmp_path):
    shots = render("--images=6", "--width=320")
    reader.follow("Put the stand-in in COLMAP's place", "Run the script")
    poses = placed(tmp_path)
    assert len(poses) == 6 and worst_rotation_error(poses, shots) < 0.5
    assert (tmp_path / "report.html").is_file()
