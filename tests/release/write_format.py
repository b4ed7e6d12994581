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
    """Six with a camera and GPS, three without, a transparent corner and an unreadable file."""
    subprocess.run([build / "tiepoint-render", scratch, "--images=9", "--width=320"], check=True)
    photos = scratch / "photos"
    (photos / "plain").mkdir(parents=True)
    for index, source in enumerate(sorted((scratch / "images").iterdir())):
        image = Image.open(source).convert("L")
        exif = Image.Exif()
        exif.update({Base.Make: "Tiepoint", Base.Model: "Renderer"})
        exif.get_ifd(IFD.Exif)[Base.FocalLengthIn35mmFilm] = 31
        gps = exif.get_ifd(IFD.GPSInfo)
        gps.update({GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (50, 0, index / 10)})
        gps.update({GPS.GPSLongitudeRef: "E", GPS.GPSLongitude: (7, 0, 0), GPS.GPSAltitude: 100})
        if index < 6:
            image.save(photos / source.name, exif=exif, quality=80)
        elif index < 8:
            image.save(photos / "plain" / source.name, quality=80)
        else:
            image.putalpha(255)
            image.paste((0, 0), (0, 0, 80, 60))
            image.save(photos / "plain" / "masked.png")
    (photos / "unreadable.jpg").write_text("not a photo\n")
    return photos


def write(build, out):
    def tiepoint(*words):
        assert subprocess.run([build / "tiepoint", *words, "--quiet"]).returncode in (0, 3)

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        photos = write_photos(build, scratch)
        tiepoint("run", photos, scratch / "sift.db", "--max-features=200")
        surf = ["--features=surf", "--max-features=200", "--pairs=spatial", "--neighbours=1"]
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
