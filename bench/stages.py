#!/usr/bin/env python3
"""Times each stage alone, with OpenCV and PoseLib beside those that run on one CPU core.

DATA holds the public sets. Without a GPU, only the CPU's SIFT and matching are timed.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import cv2
import verification
import workloads

FEATURES = 8192
RUNS = 3


def tiepoint_seconds(program: Path, photos: Path) -> dict[str, float]:
    command = [str(program), str(photos), "--benchmark_format=json"]
    command.append(f"--benchmark_repetitions={RUNS}")
    runs = json.loads(subprocess.check_output(command))["benchmarks"]
    return {
        run["run_name"].removesuffix("/real_time"): run["each"]
        for run in runs
        if run.get("aggregate_name") == "median"
    }


def opencv_seconds(photos: Path) -> dict[str, float]:
    def median_seconds(work: Callable[[], object]) -> float:
        return statistics.median(timeit.repeat(work, number=1, repeat=RUNS))

    cv2.setNumThreads(1)
    images = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(photos.iterdir())[:2]]
    # OpenCV divides its threshold by the three levels, which gives tiepoint-bench's.
    sift = cv2.SIFT.create(FEATURES, nOctaveLayers=3, contrastThreshold=0.015)
    first, second = (sift.detectAndCompute(image, None)[1] for image in images)
    extract = median_seconds(lambda: [sift.detectAndCompute(image, None) for image in images])
    return {
        "cpu/sift/full": extract / len(images),
        "cpu/match/one_way": median_seconds(lambda: cv2.BFMatcher().knnMatch(first, second, k=2)),
    }


def time_verification(program: Path, data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder) / "collection.db"
        command = [program, "run", workloads.collection(data, Path(folder)), database, "--quiet"]
        camera = ["--camera-model=PINHOLE", f"--camera-params={workloads.SURVEYED_CAMERA}"]
        subprocess.run([*map(str, command), "--pairs=exhaustive", *camera], check=True)
        verification.compare(program, database)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--build", type=Path, default=Path("build"), help="where the programs are")
    args = parser.parse_args()

    photos = workloads.photos_of(args.data, "castle-P30")
    own = tiepoint_seconds(args.build / "tiepoint-bench", photos)
    peer = opencv_seconds(photos)
    for name, seconds in own.items():
        line = f"{name}: {1000 * seconds:.4g} ms"
        if name in peer:
            line += f", OpenCV {1000 * peer[name]:.0f} ms, {peer[name] / seconds:.1f} times as fast"
        print(line, flush=True)
    if any(name.startswith("cuda") for name in own):
        time_verification(args.build / "tiepoint", args.data)


if __name__ == "__main__":
    main()
