#!/usr/bin/env python3
"""Measures the pairing rules, and the time and memory of large jobs. All files go to SCRATCH."""

import argparse
import io
import json
import os
import random
import shutil
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import accuracy
from gpu_memory import with_peak_on_gpu
from model_poses import pose_errors
from PIL import Image
from scene_database import PAIR_BASE

EXIF_GPS_IFD = 0x8825
FIX_AT_ZERO_ZERO = {1: "N", 2: (0.0, 0.0, 0.0), 3: "E", 4: (0.0, 0.0, 0.0)}
Pairs = set[frozenset[str]]


def run(build: Path, *words: str | Path) -> dict[str, Any]:
    """Runs Tiepoint, and returns its summary with the process's seconds and peak memory added."""
    start = time.perf_counter()
    process = subprocess.Popen([build / "tiepoint", *words, "--json"], stdout=subprocess.PIPE)
    assert process.stdout
    summary: dict[str, Any] = json.load(process.stdout)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(summary)
    return summary | {"seconds": time.perf_counter() - start, "mib": usage.ru_maxrss >> 10}


def pairs_in(database: Path, min_inliers: int) -> Pairs:
    """Returns the names of the pairs that have at least this many inliers."""
    with closing(sqlite3.connect(database)) as db:
        names = dict(db.execute("SELECT image_id, name FROM images"))
        rows = db.execute("SELECT pair_id FROM two_view_geometries WHERE rows >= ?", [min_inliers])
        return {frozenset(names[image] for image in divmod(pair, PAIR_BASE)) for (pair,) in rows}


def survey(args: argparse.Namespace) -> None:
    """Times a job on shuffled crops of one texture, with 4,096 features and otherwise defaults."""
    for count in args.images:
        folder = args.scratch / f"survey-{count}"
        if not folder.exists():
            size = [f"--images={count}", f"--width={args.width}"]
            subprocess.run([args.build / "tiepoint-render", folder, "--survey", *size], check=True)
        lines = (folder / "overlaps.txt").read_text().splitlines()
        truth = {frozenset(line.split()) for line in lines}
        fewest = min(Counter(name for pair in truth for name in pair).values())
        database = folder / "scene.db"
        database.unlink(missing_ok=True)
        done = run(args.build, "run", folder / "images", database, "--max-features=4096")
        print(
            f"{count} images, each overlapping {fewest} or more: {done['seconds']:.1f} s,",
            f"{done['mib']} MiB, {database.stat().st_size / 1e9:.2f} GB,",
            f"{done['done']['pairs_matched']} pairs tried, {done['pairs_verified']} verified,",
            f"{len(truth & pairs_in(database, 15)) / len(truth):.2%} of {len(truth)} found",
        )
        for stage, times in done["stages"].items():
            print(
                f"  {stage}:", *(f"{key} {value:.2f}" for key, value in times.items()), flush=True
            )


def relief(args: argparse.Namespace) -> None:
    """Times `align` on rendered photos of hilly ground, and scores its poses."""
    for count in args.images:
        folder = args.scratch / f"relief-{count}"
        database = folder / "scene.db"
        if not database.exists():
            size = ["--scene=relief", f"--images={count}", f"--width={args.width}"]
            subprocess.run([args.build / "tiepoint-render", folder, *size], check=True)
            matched = run(args.build, "run", folder / "images", database, "--max-features=4096")
            print(f"{matched['verified_inliers']} inliers in {matched['seconds']:.1f} s")
        done = run(args.build, "align", database, folder / "sparse", "--restart")
        piece = done["model"]["pieces"][0]
        truth = accuracy.read_cameras(folder / "cameras.txt")
        centre, rotation = pose_errors(folder / "sparse" / "0", truth)
        print(
            f"{count} images: {done['seconds']:.1f} s, {done['mib']} MiB,",
            f"{len(piece['names'])} placed, {piece['points']} points,",
            f"{piece['mean_error_px']:.2f} px, largest errors {centre:.4%} and {rotation:.3f}°\n ",
            *(f"{name} {stage['busy_seconds']:.2f}" for name, stage in done["stages"].items()),
            flush=True,
        )


def copy_with_gps(photo: Path, out: Path, gps: dict[int, Any] | None) -> None:
    """Copies a JPEG with these GPS tags, or with its own if `gps` is None. The pixels stay."""
    data = photo.read_bytes()
    image = Image.open(io.BytesIO(data))
    exif = image.getexif()
    if gps is not None:
        exif.get_ifd(EXIF_GPS_IFD).clear()
        exif.get_ifd(EXIF_GPS_IFD).update(gps)
    old, new = (
        len(part + b"..").to_bytes(2, "big") + part for part in (image.info["exif"], exif.tobytes())
    )
    out.parent.mkdir(exist_ok=True)
    out.write_bytes(data.replace(old, new, 1))


def recall(args: argparse.Namespace) -> None:
    """Counts the pairs that each rule finds in a shuffled drone survey, with no GPS or poor GPS."""
    photos = sorted(args.photos.iterdir())
    random.Random(0).shuffle(photos)
    for index, photo in enumerate(photos):
        name = f"{index:04}.jpg"
        copy_with_gps(photo, args.scratch / "no-gps" / name, {})
        # One photo gets a fix at 0,0, every fifth loses its fix, and the others keep theirs.
        poor: dict[int, Any] | None = None
        if index == 1:
            poor = FIX_AT_ZERO_ZERO
        elif index % 5 == 0:
            poor = {}
        copy_with_gps(photo, args.scratch / "poor-gps" / name, poor)
    truth: Pairs = set()
    for rule, folder in ("exhaustive", "no-gps"), ("retrieval", "no-gps"), ("spatial", "poor-gps"):
        database = args.scratch / f"{rule}.db"
        database.unlink(missing_ok=True)
        done = run(
            args.build, "run", args.scratch / folder, database, f"--pairs={rule}", "--tie-points=0"
        )
        found = pairs_in(database, 50)
        if not truth:  # The exhaustive rule comes first, and is the reference for the others.
            truth = found
        tried = done["done"]["pairs_matched"]
        print(
            f"{rule}: {done['seconds']:.2f} s, {tried} pairs tried",
            f"({tried / (len(photos) * (len(photos) - 1) / 2):.1%}),",
            f"{len(found & truth)} of {len(truth)} found ({len(found & truth) / len(truth):.1%})",
            flush=True,
        )


def pair(args: argparse.Namespace) -> None:
    """Matches two photos of 100,000 features each, within 1 GiB of GPU memory and with no limit."""
    folder = args.scratch / "pair"
    folder.mkdir(exist_ok=True)
    for photo in args.photos:
        shutil.copy(photo, folder)
    features = args.scratch / "pair.db"
    dense = ["--max-features=100000", "--first-octave=-2", "--peak-threshold=0.0005"]
    print(run(args.build, "extract", folder, features, *dense)["features"], "features in all")
    for guiding in "--no-guided", "--guided":
        results = []
        for limit in ["--gpu-memory=1G"], []:
            database = shutil.copy(features, args.scratch / "matched.db")
            match = partial(run, args.build, "match", database, "--device=cuda", guiding, *limit)
            done, mib = with_peak_on_gpu(match)
            print(guiding, *limit, f"{done['seconds']:.2f} s, {mib} MiB, {done['inliers']} inliers")
            with closing(sqlite3.connect(database)) as db:
                results.append(list(db.execute("SELECT * FROM matches, two_view_geometries")))
        print("  the same" if results[0] == results[1] else "  different")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--build", type=Path, default="build", help="the programs' folder")
    commands = parser.add_subparsers(required=True)
    for measure in survey, relief:
        command = commands.add_parser(measure.__name__, help=measure.__doc__)
        command.add_argument("images", type=int, nargs="+")
        command.add_argument("--width", type=int, default=1600)
        command.set_defaults(measure=measure)
    command = commands.add_parser("recall", help=recall.__doc__)
    command.add_argument("photos", type=Path)
    command.set_defaults(measure=recall)
    command = commands.add_parser("pair", help=pair.__doc__)
    command.add_argument("photos", type=Path, nargs=2)
    command.set_defaults(measure=pair)
    args = parser.parse_args()
    args.scratch.mkdir(exist_ok=True)
    args.measure(args)


if __name__ == "__main__":
    main()
