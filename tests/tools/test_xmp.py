"""What Tiepoint takes from XMP: the projection of a panorama, and a drone's pose prior."""

import json
import shutil
import subprocess

import numpy as np
import pycolmap
import pytest
from databases import content, sql
from image_files import WITH_EXIF, picture, saved
from photo_edits import add_segment, add_xmp, position, tag, xmp_with
from PIL import Image, PngImagePlugin

DRONE = {
    "GpsLatitude": "-33.856784123",
    "GpsLongitude": "+151.215297456",
    "AbsoluteAltitude": "+112.345",
    "RtkFlag": "50",
    "RtkStdLon": "0.01010",
    "RtkStdLat": "0.01162",
    "RtkStdHgt": "0.03957",
    "GimbalYawDegree": "-150.30",
    "GimbalPitchDegree": "-60.00",
    "GimbalRollDegree": "+5.00",
}
SPHERE = {"ProjectionType": "equirectangular"}
PRIORS = """SELECT name, position, position_covariance, gravity
            FROM pose_priors JOIN images USING (image_id) ORDER BY name"""


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def extract(job):
    return lambda *words, **options: job(*words, command="extract", **options)


@pytest.fixture
def info(tiepoint, db):
    return lambda *names: json.loads(tiepoint("info", db, *names, "--json").stdout)


def exiftool(*words):
    if not shutil.which("exiftool"):
        pytest.skip("ExifTool is not installed")
    return subprocess.run(["exiftool", *words], capture_output=True, check=True).stdout


def save(path, size=(120, 80), **tags):
    picture().resize(size).save(path)
    add_xmp(path, **tags)


def gravity_of(yaw, pitch, roll):
    """Turns the axes north, east and down one angle at a time, and looks for down among them."""
    axes = np.eye(3)
    for degrees, axis in (yaw, 2), (pitch, 1), (roll, 0):
        axes = axes @ pycolmap.Rotation3d(np.radians(degrees) * np.eye(3)[axis]).matrix()
    ahead, right, down = axes.T
    return [right[2], down[2], ahead[2]]


def test_a_drones_tags_agree_with_exiftool_in_every_format(extract, info, tiepoint, photos, db):
    packet = xmp_with(dji=DRONE)
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", packet.decode(), zip=True)
    ways = {"PNG": {"pnginfo": chunks}, "TIFF": {"tiffinfo": {700: packet}}}
    for kind in WITH_EXIF:
        file = saved(picture(), kind, **ways.get(kind, {"xmp": packet}))
        (photos / f"a.{kind.lower()}").write_bytes(file)
    # ExifTool writes elements where drones write attributes.
    picture().save(photos / "b.jpg")
    changed = {name: float(value) / 2 for name, value in DRONE.items()}
    words = [f"-XMP-drone-dji:{name}={value}" for name, value in changed.items()]
    exiftool("-n", "-overwrite_original", *words, photos / "b.jpg")
    extract()
    files = sorted(photos.iterdir())
    read = json.loads(exiftool("-json", "-n", "-XMP-drone-dji:all", *files))
    with pycolmap.Database.open(db) as opened:
        priors = opened.read_all_pose_priors()
    assert len(priors) == len(WITH_EXIF) + 1
    for file, prior, tags in zip(files, priors, read, strict=True):
        fix = [float(tags[name]) for name in ("GPSLatitude", "GPSLongitude", "AbsoluteAltitude")]
        std = [float(tags[f"RtkStd{name}"]) for name in ("Lon", "Lat", "Hgt")]
        angles = [float(tags[f"Gimbal{name}Degree"]) for name in ("Yaw", "Pitch", "Roll")]
        assert prior.position == pytest.approx(fix, abs=1e-9)
        assert prior.position_covariance == pytest.approx(np.diag(std) ** 2)
        assert prior.gravity == pytest.approx(gravity_of(*angles))
        told = info(file.name)
        assert list(told["gps"].values()) == [*prior.position, pytest.approx(std)]
        assert told["gravity"] == list(prior.gravity)
    assert info()["images_with_gps"] == info()["images_with_gps_accuracy"] == len(files)
    assert "latitude -33.85678412, longitude 151.21529746" in tiepoint("info", db, "a.png").stdout


def test_real_panoramas_agree_with_exiftool(extract, photos, data):
    shutil.copy(min((data / "sphere-flat/images").iterdir()), photos / "a.jpg")
    (tags,) = json.loads(exiftool("-json", "-ProjectionType", photos / "a.jpg"))
    (camera,) = extract("--max-image-size=200")["cameras"]
    assert camera["model"].lower() == tags["ProjectionType"]


def test_tags_without_meaning_are_left_out(extract, info, photos):
    without_fix = {"GpsLatitude": "0", "GpsLongitude": "0", "RtkFlag": "0"}
    changes = {
        "misspelt": {"GpsLongitude": "", "GpsLongtitude": "151.2"},
        "no_fix": without_fix,
        "off_earth": {"GpsLatitude": "nan"},
        "no_rtk": {"RtkStdHgt": "0", "GimbalReverse": "1"},
    }
    for name, change in changes.items():
        save(photos / f"{name}.jpg", dji=DRONE | change)
    save(photos / "turned.jpg", (80, 120), dji=DRONE)
    save(photos / "exif.jpg", dji=DRONE | without_fix)
    save(photos / "both.jpg", dji=DRONE)
    for name in "exif.jpg", "both.jpg":
        tag(photos / name, gps=position())
    picture().save(photos / "cut.jpg")
    add_segment(photos / "cut.jpg", b"http://ns.adobe.com/xap/1.0/\0" + xmp_with(dji=DRONE)[:-40])
    said = extract()["said"]
    assert "are damaged" in said and "cut.jpg" in said and "another in DJI's XMP" in said
    assert info("misspelt.jpg")["gps"]["longitude"] == 151.2
    assert not any(info(f"{name}.jpg")["gps"] for name in ("no_fix", "off_earth", "cut"))
    assert info("no_rtk.jpg")["gps"]["std_m"] is None
    assert info("no_rtk.jpg")["gravity"] == info("turned.jpg")["gravity"] == [0, 1, 0]
    assert list(info("exif.jpg")["gps"].values()) == [46.5, 6.5, 400, None]
    assert info("both.jpg")["gps"]["altitude"] == 112.345


@pytest.mark.parametrize(
    ("altitude", "used", "warns"),
    [("400.3", 400.3, False), ("352", 352, True), ("1e300", 400, False)],
)
def test_an_altitude_that_overrules_exifs_is_reported(extract, info, photos, altitude, used, warns):
    tags = {"GpsLatitude": "46.5", "GpsLongitude": "6.5", "AbsoluteAltitude": altitude}
    save(photos / "a.jpg", dji=tags)
    tag(photos / "a.jpg", gps=position())
    assert ("another in DJI's XMP" in extract()["said"]) == warns
    assert info("a.jpg")["gps"]["altitude"] == used


def sizes(full, cropped):
    names = "FullPanoWidth", "FullPanoHeight", "CroppedAreaImageWidth", "CroppedAreaImageHeight"
    return SPHERE | {
        f"{name}Pixels": side for name, side in zip(names, full + cropped, strict=True)
    }


def test_only_a_whole_sphere_is_equirectangular(extract, photos, db):
    whole = {
        "bare": ((160, 80), SPHERE),
        "resized": ((161, 80), sizes((4000, 2000), (4000, 2000))),
        "stretched": ((160, 90), sizes((1920, 1080), (1920, 1080))),
    }
    partial = {
        "band": ((160, 40), sizes((4000, 2000), (4000, 1000))),
        "window": ((160, 80), sizes((4000, 2000), (2000, 1000))),
        "cropped_later": ((120, 80), sizes((4000, 2000), (4000, 2000))),
        "cylinder": ((160, 80), {"ProjectionType": "cylindrical"}),
    }
    for name, (size, tags) in (whole | partial).items():
        save(photos / f"{name}.jpg", size, gpano=tags)
    picture().resize((160, 80)).save(photos / "untagged.jpg")

    def spherical():
        query = "SELECT name FROM images JOIN cameras USING (camera_id) WHERE model = 17"
        return {name.removesuffix(".jpg") for (name,) in sql(db, query)}

    assert "4 photo(s) are tagged as cropped" in extract()["said"] and spherical() == whole.keys()
    extract("--camera-model=SIMPLE_RADIAL")
    assert not spherical()
    extract("--reset=camera-model", "--camera-params=150,80,40,0")
    assert spherical() == whole.keys()


def test_new_tags_replace_a_prior_but_not_another_programs(extract, photos, small, db):
    for name in "a.jpg", "b.jpg":
        shutil.copy(small / "0000.jpg", photos / name)
        add_xmp(photos / name, dji=DRONE)
    extract()
    surveyed = np.eye(3).tobytes()
    sql(db, "UPDATE pose_priors SET position_covariance = ? WHERE image_id = 2", surveyed)
    for name in "a.jpg", "b.jpg":
        add_xmp(photos / name, dji=DRONE | {"RtkStdLon": "0.5"})
    extract()
    assert [np.frombuffer(row[2])[0] for row in sql(db, PRIORS)] == [0.25, 1]


def test_shards_and_an_older_database_end_as_a_fresh_run(extract, job, photos, small, db, tmp_path):
    shutil.copy(small / "0000.jpg", photos / "drone.jpg")
    Image.open(small / "0001.jpg").resize((320, 160)).save(photos / "sphere.jpg")
    tag(photos / "drone.jpg", gps=position())
    extract("--camera-model=SIMPLE_RADIAL")
    add_xmp(photos / "drone.jpg", dji=DRONE)
    add_xmp(photos / "sphere.jpg", gpano=SPHERE)
    new, shard, merged = (tmp_path / f"{name}.db" for name in ("new", "shard", "merged"))
    extract(database=new)
    extract("--shard=0/1", database=shard)
    job(shard, command="merge", database=merged)
    # This makes it a database of format 8, whose code saw these very files but not their XMP.
    hashes = "SELECT file_stamp, content_hash, image_id FROM tiepoint_images"
    for row in sql(new, hashes):
        sql(
            db,
            "UPDATE tiepoint_images SET file_stamp = ?, content_hash = ? WHERE image_id = ?",
            *row,
        )
    for table in "xmp", "own_cameras", "rigs":
        sql(db, f"DROP TABLE tiepoint_{table}")
    sql(db, "UPDATE tiepoint_photos SET reading_revision = 1")
    sql(db, "UPDATE tiepoint_meta SET value = 8 WHERE name = 'format_version'")
    assert extract()["work"][0] == 1
    assert sql(db, PRIORS) == sql(merged, PRIORS) == sql(new, PRIORS)
    assert content(db) == content(new)
    assert {camera["model"] for camera in extract(database=merged)["cameras"]} == {
        "SIMPLE_RADIAL",
        "EQUIRECTANGULAR",
    }
