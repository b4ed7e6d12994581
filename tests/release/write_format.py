"""Writes the photos and databases that stand for a format version: write_format.py BUILD OUT."""

import lzma
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base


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
            image.save(photos / source.name, exif=exif, quality=80)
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


def write(build, out):
    def tiepoint(*words):
        assert subprocess.run([build / "tiepoint", *words, "--quiet"]).returncode in (0, 3)

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        photos = write_photos(build, scratch)
        tiepoint("run", photos, scratch / "sift.db", "--max-features=300")
        surf = ["--features=surf", "--max-features=300", "--pairs=spatial", "--neighbours=3"]
        camera = ["--camera-model=PINHOLE", "--camera-params=288,288,160,120", "--cameras=single"]
        tiepoint("run", photos, scratch / "surf.db", *surf, *camera)
        tiepoint("export", scratch / "sift.db", scratch / "text", "--format=colmap-text")
        source = [scratch / "text", "--format=colmap-text", "--images", photos]
        tiepoint("import", *source, scratch / "imported.db")
        shutil.copytree(photos, out / "photos")
        for database in scratch.glob("*.db"):
            (out / f"{database.name}.xz").write_bytes(lzma.compress(database.read_bytes()))


if __name__ == "__main__":
    write(*map(Path, sys.argv[1:]))
