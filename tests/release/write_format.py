"""Writes the photos and databases that stand for a format version: write_format.py BUILD OUT."""

import json
import lzma
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

# One of each kind that a job keeps. The first leaves an image as COLMAP would have made it.
EDITS = """
DELETE FROM tiepoint_images WHERE image_id = 1;
UPDATE keypoints SET data = cast(substr(data, 25, 24) || substr(data, 25) AS BLOB)
  WHERE image_id = 2;
UPDATE images SET camera_id = 2 WHERE image_id = 3;
UPDATE cameras SET prior_focal_length = 0 WHERE camera_id = 2;
UPDATE matches SET rows = 20, data = substr(data, 1, 160) WHERE pair_id = 4 * 2147483647 + 5;
UPDATE two_view_geometries SET rows = 0, data = NULL, config = 1 WHERE pair_id = 5 * 2147483647 + 6;
"""

# The first photo has DJI's tags, with the position that its EXIF has.
DRONE_XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" drone-dji:GpsLatitude="50"
  drone-dji:GpsLongitude="7" drone-dji:AbsoluteAltitude="+100" drone-dji:RtkStdLon="0.01"
  drone-dji:RtkStdLat="0.02" drone-dji:RtkStdHgt="0.03" drone-dji:GimbalPitchDegree="-10"
  drone-dji:GimbalRollDegree="0"/></rdf:RDF></x:xmpmeta>"""

# Three photos make one frame of this rig, and one pose in it is unknown.
RIG = [
    {"image_prefix": "0004", "ref_sensor": True},
    {"image_prefix": "0005", "camera_model_name": "PINHOLE", "camera_params": [288, 288, 160, 120]},
    {
        "image_prefix": "more/0006",
        "cam_from_rig_rotation": [1, 0, 0, 0],
        "cam_from_rig_translation": [1, 0, 0],
    },
]


def write_masks(masks):
    masks.mkdir()
    mask = Image.new("L", (320, 240), 255)
    mask.paste(0, (0, 0, 320, 40))
    mask.save(masks / "0004.jpg.png")
    return masks


def write_photos(build, scratch):
    """With every source of a focal length, GPS, a transparent corner and a broken file."""
    subprocess.run([build / "tiepoint-render", scratch, "--images=9", "--width=320"], check=True)
    photos = scratch / "photos"
    (photos / "more").mkdir(parents=True)
    for index, source in enumerate(sorted((scratch / "images").iterdir())):
        image = Image.open(source).convert("L")
        exif = Image.Exif()
        exif.update({Base.Make: "Tiepoint", Base.Model: "Renderer"})
        exif.get_ifd(IFD.Exif)[Base.FocalLengthIn35mmFilm] = 40 if index < 6 else 31  # 31 is true.
        gps = exif.get_ifd(IFD.GPSInfo)
        gps.update({GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (50, 0, index / 10)})
        gps.update({GPS.GPSLongitudeRef: "E", GPS.GPSLongitude: (7, 0, 0), GPS.GPSAltitude: 100})
        if index < 6:
            image.save(photos / source.name, exif=exif, xmp=b"" if index else DRONE_XMP, quality=80)
        elif index < 8:
            image.save(photos / "more" / source.name, exif=exif, quality=80)
        else:
            image.putalpha(255)
            image.paste((0, 0), (0, 0, 80, 60))
            image.save(photos / "more" / "masked.png")
    # Its two halves disagree, so that the view graph rejects some pairs.
    collage = Image.open(photos / "0001.jpg")
    collage.paste(Image.open(photos / "0005.jpg").crop((160, 0, 320, 240)), (160, 0))
    collage.save(photos / "collage.jpg", exif=collage.getexif(), quality=80)
    (photos / "unreadable.jpg").write_text("not a photo\n")
    return photos


def write_clip(frames, folder):
    """Its modification time is 0, which a test can restore."""
    folder.mkdir()
    source = ["-v", "error", "-framerate", "30", "-pattern_type", "glob", "-i", frames / "*.jpg"]
    encoding = ["-frames:v", "4", "-pix_fmt", "yuv420p"]
    subprocess.run(["ffmpeg", *source, *encoding, folder / "clip.mp4"], check=True)
    os.utime(folder / "clip.mp4", (0, 0))
    return folder / "clip.mp4"


def pack(database, folder):
    (folder / f"{database.name}.xz").write_bytes(lzma.compress(database.read_bytes()))


def write(build, out):
    def tiepoint(*words):
        assert subprocess.run([build / "tiepoint", *words, "--quiet"]).returncode in (0, 3)

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        photos = write_photos(build, scratch)
        tiepoint("run", photos, scratch / "sift.db", "--max-features=300")
        surf = ["--features=surf", "--max-features=300", "--pairs=spatial", "--neighbours=3"]
        camera = ["--camera-model=PINHOLE", "--camera-params=288,288,160,120", "--cameras=single"]
        tiepoint("run", photos, scratch / "surf.db", *surf, *camera, "--tie-points=60")
        tiepoint("align", scratch / "surf.db", scratch / "sparse")
        known = shutil.copytree(scratch / "sparse", scratch / "known")
        posed = "--max-features=300", "--poses", known, "--model", scratch / "held"
        tiepoint("run", photos, scratch / "posed.db", *posed)
        tiepoint("export", scratch / "sift.db", scratch / "text", "--format=colmap-text")
        source = [scratch / "text", "--format=colmap-text", "--images", photos]
        tiepoint("import", *source, scratch / "imported.db")
        edited, masks = scratch / "edited.db", write_masks(scratch / "masks")
        tiepoint("run", photos, edited, "--max-features=300", "--masks", masks, *camera[:2])
        with closing(sqlite3.connect(edited)) as other:
            other.executescript(EDITS)
        tiepoint("run", photos, edited)
        listed = scratch / "listed.db"
        for name, pair in ("exclude", "0000.jpg 0001.jpg"), ("keep", "0001.jpg collage.jpg"):
            (scratch / f"{name}.txt").write_text(pair)
        lists = "--exclude-pairs", scratch / "exclude.txt", "--keep-pairs", scratch / "keep.txt"
        tiepoint("run", photos, listed, "--max-features=300", *lists)
        rigged, rig = scratch / "rigged.db", scratch / "rig.json"
        rig.write_text(json.dumps([{"cameras": RIG}]))
        tiepoint("run", photos, rigged, "--max-features=300", "--rig", rig)
        # The photos outside the subfolder keep their intrinsics.
        tiepoint("run", photos / "more", rigged, *camera[:2])
        shutil.copytree(photos, out / "photos")
        shutil.copytree(masks, out / "masks")
        for database in scratch.glob("*.db"):
            pack(database, out)
        clip = write_clip(scratch / "images", scratch / "video")
        filmed = clip.with_name("scene.db")
        tiepoint("run", clip, filmed, "--max-features=300", "--frame-rate=30")
        shutil.copytree(clip.parent, out / "video", ignore=shutil.ignore_patterns("*.db"))
        pack(filmed, out / "video")


if __name__ == "__main__":
    write(*map(Path, sys.argv[1:]))
