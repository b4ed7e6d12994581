#!/usr/bin/env python3
"""Measures the pairs and models of hard scenes, and the pairs that chance gives between scenes.

docs/hard-scenes.md defines the figures.
"""

import argparse
import random
import shlex
import shutil
import subprocess
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import accuracy
import numpy as np
from model_poses import pose_errors, read_poses
from scene_database import Array, SceneDatabase

CAMERAS = {
    "pipes": "686.05,686.51,623.84,411.95",
    "buddha": "1088.24,1088.24,800.74,453.07",
    "dino": "3310.4,3325.5,317.23,201.05",
}
PARTS = (*CAMERAS, "hard-pairs", "chance")
# The fountain stands in the castle's courtyard, and so is no scene of its own.
SAME_SCENE_AS_ANOTHER = "fountain-P11"
RATIOS = (0.8, 0.92, 1.0)
# The matrices of the hard pairs were fitted to a few marked points, and are coarse.
HARD_PAIR_TOLERANCE_PX = 6
MIN_CORRECT_INLIERS = 15

Program = Callable[..., None]


def measure_scene(name: str, data: Path, work: Path, tiepoint: Program) -> str:
    database, piece = work / f"{name}.db", work / name / "0"
    camera = ["--camera-model=PINHOLE", f"--camera-params={CAMERAS[name]}"]
    tiepoint("run", data / name / "images", database, "--model", piece.parent, *camera)
    truth = accuracy.read_cameras(data / name / "cameras.txt")
    names, rotations, centres = read_poses(piece)
    poses = {n: (r.T, c) for n, r, c in zip(names, rotations, centres, strict=True)}
    return (
        f"{accuracy.score_poses(SceneDatabase(database), truth)} placed={len(names)} "
        f"model_auc5={accuracy.model_auc(poses, truth):.3f} "
        f"largest_rotation_error={pose_errors(piece, truth)[1]:.2f}"
    )


def errors_under(kind: str, matrix: Array, first: Array, second: Array) -> Array:
    """Returns the Sampson errors or, for a homography, the lesser of the two transfer errors."""
    if kind == "F":
        return accuracy.sampson(matrix, first, second)

    def transfer_errors(homography: Array, start: Array, end: Array) -> Array:
        moved = accuracy.homogeneous(start) @ homography.T
        return np.asarray(np.linalg.norm(moved[:, :2] / moved[:, 2:] - end, axis=1))

    backward = transfer_errors(np.linalg.inv(matrix), second, first)
    return np.asarray(np.minimum(transfer_errors(matrix, first, second), backward))


def measure_hard_pairs(folder: Path, work: Path, tiepoint: Program) -> str:
    database = work / "hard-pairs.db"
    tiepoint("run", folder / "images", database, "--pair-list", folder / "pairs.txt")
    lines = map(str.split, (folder / "truth.txt").read_text().splitlines())
    truth = {(a, b): (kind, np.array(v, float).reshape(3, 3)) for a, b, kind, *v in lines}
    db = SceneDatabase(database)
    is_solved = []
    for i, j, first, second, *_ in db.verified():
        a, b = sorted((db.names[i], db.names[j]))
        points = {db.names[i]: first, db.names[j]: second}
        errors = errors_under(*truth[a, b], *(points[n] - accuracy.HALF_PIXEL for n in (a, b)))
        correct = int((errors < HARD_PAIR_TOLERANCE_PX).sum())
        is_solved.append(correct >= max(MIN_CORRECT_INLIERS, len(errors) / 2))
    return f"solved={is_solved.count(True)} wrong={is_solved.count(False)}"


def measure_chance(args: argparse.Namespace, tiepoint: Program) -> str:
    """Matches some photos of every scene with those of all the others."""
    photos = args.work / "chance"
    for images in sorted(args.data.glob("*/images")):
        scene = images.parent.name
        if scene == SAME_SCENE_AS_ANOTHER:
            continue
        (photos / scene).mkdir(parents=True, exist_ok=True)
        files = sorted(path for path in images.rglob("*") if path.is_file())
        for photo in random.Random(0).sample(files, min(args.photos_per_scene, len(files))):
            shutil.copy(photo, photos / scene)
    names = sorted(photo.relative_to(photos) for photo in photos.glob("*/*"))
    pairs = [f"{a} {b}\n" for a, b in combinations(names, 2) if a.parent != b.parent]
    pair_list, database = args.work / "chance.txt", args.work / "chance.db"
    pair_list.write_text("".join(pairs))
    figures = [f"pairs={len(pairs)}"]
    for ratio in RATIOS:
        options = ["--pair-list", pair_list, f"--ratio={ratio}", "--no-view-graph"]
        tiepoint("run", photos, database, *options)
        db = SceneDatabase(database)
        verified = [f"{db.names[i]}+{db.names[j]}" for i, j, *_ in db.verified()]
        figures += [f"verified_at_{ratio}={len(verified)}", *verified]
    return " ".join(figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public sets")
    parser.add_argument("work", type=Path, help="where the databases stay")
    parser.add_argument("--program", default="build/tiepoint")
    parser.add_argument("--options", default="", help="for every run")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--photos-per-scene", type=int, default=4, help="for the test of chance")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)

    def tiepoint(*words: object) -> None:
        options = ["--quiet", *shlex.split(args.options)]
        subprocess.run([args.program, *map(str, words), *options], check=True)

    for part in args.only:
        if part in CAMERAS:
            figures = measure_scene(part, args.data, args.work, tiepoint)
        elif part == "hard-pairs":
            figures = measure_hard_pairs(args.data / part, args.work, tiepoint)
        else:
            figures = measure_chance(args, tiepoint)
        print(f"{part}: {figures}", flush=True)


if __name__ == "__main__":
    main()
