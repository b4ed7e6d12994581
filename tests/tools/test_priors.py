"""Cameras and positions from EXIF, from the user and from other programs."""

import shutil
import struct

import pytest
from databases import sql, verified
from photo_edits import position, tag
from PIL import Image

TRUE_FOCAL_MM = 31.15  # This is the 35 mm equivalent of the rendered camera.


@pytest.fixture
def hall(rendered, photos):
    """Puts the six larger photos of the hall, whose focal length is 576 px, into `photos`."""
    shutil.rmtree(photos)
    return sorted(shutil.copytree(rendered, photos).iterdir())


def focals(summary):
    return [(camera["focal_source"], camera["params"][0]) for camera in summary["cameras"]]


@pytest.mark.parametrize("factor", [0.3, 0.6, 2, 7, 20])
def test_a_wrong_focal_length_gives_way_to_the_matches(job, hall, factor):
    for photo in hall:
        tag(photo, FocalLengthIn35mmFilm=round(factor * TRUE_FOCAL_MM))
    summary = job("--max-features=1500")
    assert focals(summary) == [("matches", pytest.approx(576, 0.05))]
    assert summary["pairs_verified"] == 15


@pytest.mark.parametrize(("millimetres", "source"), [(31, "exif"), (150, "guess")])
def test_a_prior_is_tested_though_each_photo_has_its_own_camera(job, hall, millimetres, source):
    for photo in hall:
        tag(photo, FocalLengthIn35mmFilm=millimetres)
    summary = job("--max-features=1500", "--cameras=image")
    assert {found for found, _ in focals(summary)} == {source} and summary["pairs_verified"] == 15


def test_one_wrong_camera_does_not_cost_the_others_their_priors(job, hall):
    for photo in hall:
        tag(photo, FocalLengthIn35mmFilm=130 if photo == hall[2] else 31)
    summary = job("--max-features=1500", "--cameras=image")
    assert [found for found, _ in focals(summary)] == ["exif"] * 2 + ["guess"] + ["exif"] * 3
    assert summary["pairs_verified"] == 15


# These three of each scene mislead self-calibration most.
@pytest.mark.parametrize(("scene", "first"), [("fountain-P11", 6), ("castle-P30", 22)])
def test_three_photos_do_not_move_a_right_focal_length(job, data, photos, scene, first):
    shutil.rmtree(photos)
    photos.mkdir()
    for photo in sorted((data / scene / "images").iterdir())[first : first + 3]:
        tags = {"FocalLength": 27.62, "FocalPlaneXResolution": 100.0, "FocalPlaneResolutionUnit": 4}
        tag(photos / shutil.copyfile(photo, photos / photo.name).name, **tags)
    assert focals(job()) == [("exif", pytest.approx(2762))]


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_serial_numbers_part_cameras_and_are_not_stored(job, photos, db, kind):
    for number, photo in enumerate(sorted(photos.iterdir())):
        tag(photo, Make="Maker", FocalLengthIn35mmFilm=31, BodySerialNumber=f"SERIAL-{number % 2}")
        image = Image.open(photo)
        image.save(photo, kind, exif=image.getexif())
    assert [camera["images"] for camera in job(command="extract")["cameras"]] == [2, 2]
    assert b"SERIAL" not in db.read_bytes()


@pytest.mark.parametrize("tagged_mm", [31, 62])
def test_digital_zoom_counts_once_whether_or_not_the_focal_length_has_it(job, photos, tagged_mm):
    for photo in photos.iterdir():
        zoom, millimetres = (2.0, tagged_mm) if photo.name == "0003.jpg" else (1.0, 31)
        tag(photo, Make="Maker", FocalLengthIn35mmFilm=millimetres, DigitalZoomRatio=zoom)
    (_, wide), (_, zoomed) = focals(job(command="extract"))
    assert zoomed == pytest.approx(2 * wide)


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("SIMPLE_RADIAL", "576,320,240,0"),
        ("SIMPLE_RADIAL", "216,120,90,0"),
        ("SIMPLE_RADIAL", "2759,1521,1007,0"),
        ("SIMPLE_RADIAL", "288,120,160,0"),
        ("SIMPLE_RADIAL", "4.5,160,120,0"),
        ("SIMPLE_RADIAL", "170,170,160,53.5"),
        ("PINHOLE", "288,160,120,0"),
        ("PINHOLE", "0.9,1.2,0.5,0.5"),
        ("FOV", "288,160,120,0.1,0.01"),
    ],
)
def test_parameters_for_another_size_unit_or_model_are_refused(job, db, model, params):
    job()
    before = db.read_bytes()
    assert (
        "camera-params"
        in job(f"--camera-model={model}", f"--camera-params={params}", status=2)["error"]
    )
    assert db.read_bytes() == before


@pytest.mark.parametrize("words", [["70,200,90,0"], ["288,40,30,0", "--camera-size=320x240"]])
def test_parameters_for_a_crop_are_taken(job, words):
    assert focals(job("--camera-params", *words, command="extract"))[0][0] == "user"


@pytest.mark.parametrize("size", [(160, 120), (320, 180), (240, 320)])
def test_parameters_apply_only_to_the_photos_that_they_fit(job, photos, size):
    Image.open(photos / "0000.jpg").resize(size).save(photos / "0000.jpg")
    cameras = job("--camera-params=288,160,120,0", command="extract")["cameras"]
    assert {(c["width"], c["height"], c["focal_source"]) for c in cameras} == {
        (320, 240, "user"),
        (*size, "guess"),
    }


def test_a_position_without_its_hemispheres_is_no_prior(job, photos, db):
    for photo, hemispheres in zip(sorted(photos.iterdir()), ["SW", "", "S", "sw"], strict=True):
        tag(photo, gps=position(hemispheres=hemispheres))
    assert "2 photo(s) get no position" in job(command="extract")["said"]
    stored = sql(db, "SELECT prior_tx, prior_ty FROM images ORDER BY name")
    assert stored == [(-46.5, -6.5), (None, None), (None, None), (-46.5, -6.5)]


def test_a_few_good_positions_are_not_called_unusable(job, photos):
    for number, photo in enumerate(photos.iterdir()):
        tag(photo, gps=position(number))
    assert "no usable position" not in job("--pairs=spatial")["said"]


@pytest.mark.parametrize("frame", [1, -1])
def test_spatial_pairing_uses_cartesian_positions(job, small, photos, db, frame):
    shutil.copytree(small, photos, dirs_exist_ok=True)
    job(command="extract")
    for image in range(1, 9):
        place = struct.pack("3d", image, 0, 0)
        sql(
            db,
            "INSERT INTO pose_priors (image_id, position, coordinate_system) VALUES (?, ?, ?)",
            image,
            place,
            frame,
        )
    assert "by appearance" not in job("--pairs=spatial", "--neighbours=1")["said"]
    assert verified(db) >= {(f"{i:04}.jpg", f"{i + 1:04}.jpg") for i in range(7)}
