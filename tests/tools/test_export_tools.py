"""An export gives its tool photos that it reads and cameras that it would lack."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import readers
from databases import sql
from photo_edits import exif_with, position
from PIL import Image

FISHEYE = ("--camera-model=OPENCV_FISHEYE", "--camera-params=271.25,271.25,160,120,0.3,0.1,0,0")


@pytest.fixture
def export(tiepoint, db, tmp_path):
    """Exports into tmp_path / "out", and returns the words of each command that it prints."""

    def run(form, *words):
        done = tiepoint("export", db, tmp_path / "out", f"--format={form}", "--json", *words)
        return [shlex.split(command) for command in json.loads(done.stdout)["next_commands"]]

    return run


@pytest.fixture
def mixed(photos):
    """Makes one photo WebP with a position, and takes another's extension."""
    exif = exif_with(gps=position())
    Image.open(photos / "0001.jpg").save(photos / "0001.webp", quality=95, exif=exif)
    (photos / "0001.jpg").unlink()
    (photos / "0002.jpg").rename(photos / "0002")


def reconstruct_as_hloc(words):
    """Does with pycolmap what hloc.reconstruction does with these words, and returns the model."""
    pycolmap = pytest.importorskip("pycolmap")
    assert words[:3] == ["python", "-m", "hloc.reconstruction"]
    assert "--skip_geometric_verification" not in words
    flags = dict(zip(words[3::2], words[4::2], strict=False))
    options = dict(word.split("=") for word in words if word.startswith("camera_"))
    out, images = Path(flags["--sfm_dir"]), flags["--image_dir"]
    out.mkdir()
    database = out / "database.db"
    pycolmap.Database.open(database).close()
    mode = getattr(pycolmap.CameraMode, flags.get("--camera_mode", "AUTO"))
    options = {name: json.loads(value) for name, value in options.items()}
    pycolmap.import_images(database, images, mode, options=options)
    features, matches = readers.hloc(Path(flags["--features"]).parent)
    with pycolmap.Database.open(database) as db:
        ids = {image.name: image.image_id for image in db.read_all_images()}
        assert ids.keys() == features.keys()
        for name, image in ids.items():
            db.write_keypoints(image, features[name][0][:, :2] + 0.5)
        for (first, second), rows in matches.items():
            db.write_matches(ids[first], ids[second], rows.astype(np.uint32))
    pycolmap.verify_matches(database, flags["--pairs"])
    (model,) = pycolmap.incremental_mapping(database, images, out, {"random_seed": 0}).values()
    return model


def test_hlocs_steps_end_in_a_model_of_the_listed_photos(job, export, rendered, photos, tmp_path):
    shutil.copytree(rendered, photos, dirs_exist_ok=True)
    Image.open(photos / "0001.jpg").save(photos / "0001.webp", quality=95)
    names = ["0000.jpg", "0001.webp", "0002.jpg", "0003.jpg", "0004.jpg"]
    (tmp_path / "list.txt").write_text("\n".join(names))
    camera = "--camera-model=PINHOLE", "--camera-params=576,576,320,240"
    job("--image-list", tmp_path / "list.txt", "--max-features=1500", *camera)
    (words,) = export("hloc")
    model = reconstruct_as_hloc(words)
    assert sorted(image.name for image in model.images.values()) == names
    (found,) = model.cameras.values()
    assert found.model.name == "PINHOLE" and found.params[0] == pytest.approx(576, 0.03)


def test_hloc_gets_several_calibrations_through_a_database(job, export, rendered, photos, tmp_path):
    pycolmap = pytest.importorskip("pycolmap")
    shutil.copytree(rendered, photos, dirs_exist_ok=True)
    Image.open(photos / "0005.jpg").resize((480, 360)).save(photos / "0005.jpg")
    job("--max-features=1500", "--camera-model=PINHOLE", "--camera-params=576,576,320,240")
    for program, *words in export("hloc"):
        subprocess.run([sys.executable if program == "python" else program, *words], check=True)
    model = pycolmap.Reconstruction(tmp_path / "out/sfm/0")
    assert model.num_reg_images() == 6
    assert [camera.model.name for camera in model.cameras.values()] == ["PINHOLE"] * 2


@pytest.mark.parametrize("form", ["hloc", "colmap-text"])
@pytest.mark.parametrize("sharing", ["single", "image"])
def test_one_calibration_is_in_the_printed_command(job, export, form, sharing):
    job(*FISHEYE, f"--cameras={sharing}")
    command = " ".join(export(form)[0])
    assert "OPENCV_FISHEYE" in command and "271.25,271.25,160,120,0.3,0.1,0,0" in command


def test_colmap_text_gets_several_calibrations_through_a_database(job, export, db, tmp_path):
    job(*FISHEYE, "--cameras=image", command="extract")
    params = np.array([280.0, 280, 160, 120, 0, 0, 0, 0]).tobytes()
    sql(db, "UPDATE cameras SET params = ? WHERE camera_id = 2", params)
    job(command="match")
    ((_, step, *_),) = export("colmap-text")
    cameras = "SELECT * FROM cameras"
    assert step == "mapper" and sql(tmp_path / "out/database.db", cameras) == sql(db, cameras)


def test_colmap_is_not_left_to_name_the_photos_by_their_links(job, export, photos):
    job(*FISHEYE)
    importer = export("colmap-text")[0]
    listed = Path(importer[importer.index("--image_list_path") + 1]).read_text().split()
    assert listed == sorted(photo.name for photo in photos.iterdir())
    assert Path(importer[importer.index("--image_path") + 1]) == photos
    (words,) = export("hloc", "--force")
    assert Path(words[words.index("--image_dir") + 1]) == photos
    (photos / "0000.jpg").symlink_to((photos / "0000.jpg").rename(photos.with_name("away.jpg")))
    assert [step for _, step, *_ in export("colmap-text", "--force")] == ["mapper"]


def test_visualsfm_is_told_the_calibration(job, export):
    job("--camera-model=PINHOLE", "--camera-params=288,289,160,120")
    assert export("visualsfm")[-1][1] == "sfm+import+k=288,160,289,120"


@pytest.mark.parametrize(("millimetres", "status"), [("32.4", 0), ("43.2", 1)])
def test_alicevisions_camera_must_agree_with_the_users(
    tiepoint, job, photos, db, tmp_path, millimetres, status
):
    job("--camera-params=288,160,120,0")
    size = {"width": "320", "height": "240", "intrinsicId": "7"}
    views = [{"viewId": photo.stem, "path": str(photo), **size} for photo in photos.iterdir()]
    intrinsics = [{"type": "pinhole", "focalLength": millimetres, "sensorWidth": "36", **size}]
    (tmp_path / "a.sfm").write_text(json.dumps({"views": views, "intrinsics": intrinsics}))
    words = "export", db, tmp_path / "out", "--format=alicevision", "--sfm", tmp_path / "a.sfm"
    assert ("288 px" in tiepoint(*words, status=status).stderr) == (status == 1)


@pytest.mark.parametrize(
    ("form", "files"),
    [
        ("opensfm", ["images/0001.webp.jpg", "images/0002.jpg"]),
        ("openmvg", ["images/0001.webp.jpg", "images/0002.jpg"]),
        ("visualsfm", ["0001.webp.jpg", "0002.jpg"]),
        ("bundler", ["images/0001.jpg", "images/0002.jpg"]),
        ("colmap-text", ["images/0001.webp", "images/0002"]),
    ],
)
def test_a_photo_that_the_tool_cannot_read_is_converted(
    mixed, job, export, photos, tmp_path, form, files
):
    job()
    export(form)
    converted, linked = (tmp_path / "out" / file for file in files)
    assert Image.open(converted).format == "JPEG" and linked.samefile(photos / "0002")
    difference = np.array(Image.open(converted), int) - Image.open(photos / "0001.webp")
    assert np.abs(difference).mean() < 3
    if form != "bundler":
        assert len(getattr(readers, form.replace("-", "_"))(tmp_path / "out")[1]) == 6


def test_opensfm_gets_a_converted_photos_position_and_no_guess(mixed, job, export, tmp_path):
    job(command="extract")
    export("opensfm")
    assert json.loads((tmp_path / "out/camera_models_overrides.json").read_text()) == {}
    assert json.loads((tmp_path / "out/exif_overrides.json").read_text()) == {
        "0001.webp.jpg": {"gps": {"latitude": 46.5, "longitude": 6.5, "altitude": 400}}
    }


def test_openmvg_is_told_to_use_positions_and_how_to_describe_new_photos(job, export, db, tmp_path):
    job()
    sql(db, "UPDATE images SET prior_tx = 46, prior_ty = image_id, prior_tz = 3")
    assert export("openmvg")[0][-1] == "-P"
    describer = json.loads((tmp_path / "out/image_describer.json").read_text())
    assert list(describer) == ["image_describer", "regions_type"]


@pytest.mark.parametrize("space", ["\u3000", "\xa0", "\x1f", "\x85"])
def test_hloc_refuses_a_name_that_python_would_split(tiepoint, job, photos, db, tmp_path, space):
    (photos / "0000.jpg").rename(photos / f"a{space}b.jpg")
    job(command="extract")
    assert "space" in tiepoint("export", db, tmp_path / "out", "--format=hloc", status=1).stderr
