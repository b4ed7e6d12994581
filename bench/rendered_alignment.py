#!/usr/bin/env python3
"""Aligns rendered scenes whose cameras are exact, and says for how many seeds each holds.

No photo has EXIF, and no intrinsics are given. A scene holds if it comes out in the expected pieces
with 99% of their photos, and every pose is close to the truth.
"""

import argparse
import json
import sqlite3
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import accuracy
import numpy as np
from model_poses import pose_errors, rotation_of
from scene_database import PAIR_BASE, Array

MAX_FEATURES = 1500
MIN_SHARE_PLACED = 0.99
# A centre's error is a share of the diagonal of the true centres' bounding box.
MAX_CENTRE_ERROR = 0.01
MAX_ROTATION_ERROR_DEGREES = 1.0
FALSE_MATCH_RADIUS_PX = 2.5
PLANAR_PAIR_KIND = 4


class Scene(NamedTuple):
    """What tiepoint-render is to draw, and how it is aligned."""

    capture: str
    pieces: tuple[int, ...]
    width: int = 640
    options: tuple[str, ...] = ()
    share_of_false_pairs: float = 0


SCENES = {
    "forwards": Scene("forwards", (40,)),
    "loop": Scene("loop", (500,), 400, ("--pairs=sequential",)),
    "flat": Scene("flat", (36,), 480),
    "long-lens": Scene("long-lens", (20,)),
    "camera-each": Scene("zoom", (20,), options=("--cameras=image",)),
    "two-scenes": Scene("two-halls", (12, 8)),
    "false-pairs": Scene("hall", (30,), share_of_false_pairs=0.2),
}


class Outcome(NamedTuple):
    """The sizes of a model's pieces, and the largest errors of any pose in them."""

    pieces: tuple[int, ...]
    centre_error: float
    rotation_error_degrees: float

    def holds_for(self, scene: Scene) -> bool:
        return (
            len(self.pieces) == len(scene.pieces)
            and bool(np.all(np.array(self.pieces) >= MIN_SHARE_PLACED * np.array(scene.pieces)))
            and self.centre_error < MAX_CENTRE_ERROR
            and self.rotation_error_degrees < MAX_ROTATION_ERROR_DEGREES
        )


def false_matches(
    first: Array, second: Array, intrinsics: Array, rng: np.random.Generator
) -> Array:
    """Matches keypoints as if both photos showed one wall, from a pose that is made up."""
    rotation = rotation_of(1, rng.normal(0, 0.05, 3))
    wall = rotation + np.outer(rng.normal(0, 0.1, 3), [0, 0, 1])
    moved = accuracy.homogeneous(first) @ (intrinsics @ wall @ np.linalg.inv(intrinsics)).T
    offsets = (moved[:, :2] / moved[:, 2:])[:, None] - second
    matches = np.argwhere(np.hypot(offsets[..., 0], offsets[..., 1]) < FALSE_MATCH_RADIUS_PX)
    for side in (0, 1):
        matches = matches[np.unique(matches[:, side], return_index=True)[1]]
    return matches.astype(np.uint32)


def add_false_pairs(database: Path, share: float, intrinsics: Array, seed: int) -> None:
    """Gives pairs that have no geometry a false one, until those are this share of all."""
    rng = np.random.default_rng(seed)
    with closing(sqlite3.connect(database)) as db, db:
        keypoints = {
            image: np.frombuffer(data, np.float32).reshape(rows, -1)[:, :2]
            for image, rows, data in db.execute("SELECT image_id, rows, data FROM keypoints")
        }
        pairs = dict(db.execute("SELECT pair_id, rows FROM two_view_geometries"))
        unverified = [pair for pair, rows in pairs.items() if rows == 0]
        count = round((len(pairs) - len(unverified)) * share / (1 - share))
        for pair in rng.choice(unverified, count, replace=False).tolist():
            first, second = divmod(pair, PAIR_BASE)
            matches = false_matches(keypoints[first], keypoints[second], intrinsics, rng)
            db.execute(
                "UPDATE two_view_geometries SET rows = ?, data = ?, config = ? WHERE pair_id = ?",
                [len(matches), matches.tobytes(), PLANAR_PAIR_KIND, pair],
            )


def align_scene(scene: Scene, seed: int, build: Path, folder: Path) -> Outcome:
    """Renders the scene into `folder`, unless it is there already, and aligns it."""
    database, model = folder / "scene.db", folder / "sparse"
    if not database.exists():
        size = [f"--images={sum(scene.pieces)}", f"--width={scene.width}", f"--seed={seed}"]
        render = [build / "tiepoint-render", folder, f"--scene={scene.capture}"]
        subprocess.run([*map(str, render), *size], check=True)
        run = [build / "tiepoint", "run", folder / "images", database, *scene.options]
        subprocess.run([*map(str, run), "--quiet", f"--max-features={MAX_FEATURES}"], check=True)
        if scene.share_of_false_pairs:
            camera = next(iter(accuracy.read_cameras(folder / "cameras.txt").values()))
            add_false_pairs(database, scene.share_of_false_pairs, camera.intrinsics, seed)
    align = [build / "tiepoint", "align", database, model, "--restart", "--json"]
    summary = json.loads(subprocess.run([*map(str, align)], stdout=subprocess.PIPE).stdout)
    if "error" in summary:
        return Outcome((), np.inf, np.inf)
    sizes = tuple(len(piece["names"]) for piece in summary["model"]["pieces"])
    truth = accuracy.read_cameras(folder / "cameras.txt")
    errors = np.max([pose_errors(model / str(number), truth) for number in range(len(sizes))], 0)
    return Outcome(sizes, *errors.tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=1, help="how many seeds run at once")
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--scratch", type=Path, help="keeps the photos and databases for next time")
    args = parser.parse_args()
    print("| Scene | Holds | Fewest placed | Largest centre error | Largest rotation error |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(args.jobs) as pool:
        scratch = args.scratch or Path(temporary)
        for name in args.scenes:
            scene = SCENES[name]
            runs = [
                pool.submit(align_scene, scene, seed, args.build, scratch / f"{name}-{seed}")
                for seed in range(args.seeds)
            ]
            outcomes = [run.result() for run in runs]
            failed = [seed for seed, one in enumerate(outcomes) if not one.holds_for(scene)]
            print(
                f"| {name} | {args.seeds - len(failed)} of {args.seeds}",
                *([f"(not {failed})"] if failed else []),
                f"| {min(sum(one.pieces) for one in outcomes)} of {sum(scene.pieces)}",
                f"| {max(one.centre_error for one in outcomes):.2%}",
                f"| {max(one.rotation_error_degrees for one in outcomes):.2f}° |",
                flush=True,
            )


if __name__ == "__main__":
    main()
