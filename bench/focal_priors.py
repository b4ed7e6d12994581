#!/usr/bin/env python3
"""Measures what becomes of EXIF's focal length, on retagged copies of a folder of JPEG photos."""

import argparse
import json
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

FACTORS = (0.3, 0.4, 0.5, 0.7, 0.85, 1.2, 1.5, 2, 3, 4, 5, 7)
PIXELS_PER_MM = 100
CENTIMETRES = 3


def with_focal(photo: Path, focal_px: float | None) -> bytes:
    """Returns the file with new EXIF before its own, which then does not count."""
    exif = Image.Exif()
    exif[Base.Make] = "Benchmark"
    if focal_px:
        exif.get_ifd(IFD.Exif).update(
            {
                Base.FocalLength: round(focal_px / PIXELS_PER_MM, 3),
                Base.FocalPlaneXResolution: 10 * PIXELS_PER_MM,
                Base.FocalPlaneYResolution: 10 * PIXELS_PER_MM,
                Base.FocalPlaneResolutionUnit: CENTIMETRES,
            }
        )
    block, content = exif.tobytes(), photo.read_bytes()
    return content[:2] + b"\xff\xe1" + struct.pack(">H", len(block) + 2) + block + content[2:]


def run(program: Path, photos: list[Path], focal_px: float | None, *options: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "photos")
        folder.mkdir()
        for photo in photos:
            (folder / photo.name).write_bytes(with_focal(photo, focal_px))
        words = ["run", folder, Path(scratch, "scene.db"), "--json", "--quiet", *options]
        summary = json.loads(subprocess.check_output([program, *map(str, words)]))
    (camera,) = summary["cameras"]
    return {
        "focal": camera["params"][0],
        "source": camera["focal_source"],
        "pairs": summary["pairs_verified"],
    }


def wrong_tags(program: Path, photos: list[Path], truth: float) -> None:
    for factor in (1, *FACTORS):
        found = run(program, photos, factor * truth)
        print(f"EXIF x{factor}: {found['pairs']} pairs, {found['focal']:.0f} px, {found['source']}")


def triples(program: Path, photos: list[Path], truth: float) -> None:
    moves = [
        abs(run(program, photos[first : first + 3], truth)["focal"] / truth - 1)
        for first in range(len(photos) - 2)
    ]
    print(f"{len(moves)} triples move an exact focal length by at most {max(moves):.1%}")


def no_tags(program: Path, photos: list[Path], truth: float) -> None:
    found = run(program, photos, None, "--max-features=1500")
    print(f"no EXIF: {found['focal']:.0f} px, {found['focal'] / truth - 1:+.1%}, {found['source']}")


def main() -> None:
    trials = {"wrong": wrong_tags, "triples": triples, "none": no_tags}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("focal_px", type=float, help="the true focal length")
    parser.add_argument("trials", nargs="+", choices=trials)
    parser.add_argument("--tiepoint", type=Path, default=Path("build/tiepoint"))
    args = parser.parse_args()
    photos = sorted(path for path in args.photos.iterdir() if path.suffix.lower() == ".jpg")
    for trial in args.trials:
        trials[trial](args.tiepoint, photos, args.focal_px)


if __name__ == "__main__":
    main()
