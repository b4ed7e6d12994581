#!/usr/bin/env python3
"""Times the whole job, all pairs, against COLMAP 3.13: whole processes, into new databases.

The databases go into the current folder's disk, whose synced write rate is printed too.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from scene_database import SceneDatabase

RUNS = 3


def seconds_of(*commands: Sequence[str | Path]) -> float:
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def synced_megabytes_per_second(file: Path) -> float:
    data = os.urandom(1 << 20) * 256
    start = time.perf_counter()
    with file.open("wb") as out:
        out.write(data)
        os.fsync(out.fileno())
    return len(data) / 1e6 / (time.perf_counter() - start)


def report(name: str, seconds: float, database: Path) -> None:
    db = SceneDatabase(database)
    verified = sum(1 for _ in db.verified())
    print(f"{name}: {seconds:.2f} s, {db.features_per_image()} features, {verified} verified pairs")


def time_tiepoint(args: argparse.Namespace, database: Path) -> float:
    command = [args.tiepoint, "run", args.photos, database, "--pairs=exhaustive"]
    command += ["--cameras=single", "--device=" + ("cpu" if args.cpu else "cuda")]
    if args.pinhole:
        command += ["--camera-model=PINHOLE", f"--camera-params={args.pinhole}"]
    times = []
    for _ in range(RUNS):
        database.unlink(missing_ok=True)
        times.append(seconds_of(command))
    return statistics.median(times)


def time_colmap(args: argparse.Namespace, database: Path) -> float:
    use_gpu = "0" if args.cpu else "1"
    extract = [args.colmap, "feature_extractor", "--database_path", database]
    extract += ["--image_path", args.photos, "--ImageReader.single_camera", "1"]
    extract += ["--FeatureExtraction.use_gpu", use_gpu]
    if args.pinhole:
        extract += ["--ImageReader.camera_model", "PINHOLE"]
        extract += ["--ImageReader.camera_params", args.pinhole]
    match = [args.colmap, "exhaustive_matcher", "--database_path", database]
    return seconds_of(extract, [*match, "--FeatureMatching.use_gpu", use_gpu])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--tiepoint", default="build/tiepoint")
    parser.add_argument("--colmap", default="colmap")
    parser.add_argument("--cpu", action="store_true", help="use no GPU")
    parser.add_argument("--pinhole", metavar="FX,FY,CX,CY", help="give both programs this camera")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=".") as name:
        scratch = Path(name)
        print(f"disk: {synced_megabytes_per_second(scratch / 'probe'):.0f} MB/s, synced")
        own = time_tiepoint(args, scratch / "tiepoint.db")
        report("Tiepoint", own, scratch / "tiepoint.db")
        peer = time_colmap(args, scratch / "colmap.db")
        report("COLMAP", peer, scratch / "colmap.db")
    print(f"{peer / own:.1f} times as fast")


if __name__ == "__main__":
    main()
