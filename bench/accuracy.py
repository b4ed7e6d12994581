#!/usr/bin/env python3
"""Scores a database against the truth. docs/accuracy.md defines the figures.

TRUTH is a cameras.txt of surveyed cameras, or an Oxford sequence's folder with H1to2p to H1to6p.
"""

import argparse
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scene_database import Array, SceneDatabase

# A match is correct if it lies within these errors of the true epipolar geometry or homography.
EPIPOLAR_PX = 2.0
TRANSFER_PX = 3.0
# The area under the cumulative curve of pose errors is taken up to this angle.
AUC_DEGREES = 5.0
# Both kinds of ground truth put the first pixel's centre at 0, and the database at 0.5.
HALF_PIXEL = 0.5


class Camera(NamedTuple):
    intrinsics: Array
    world_from_camera: Array
    centre: Array


def read_cameras(path: Path) -> dict[str, Camera]:
    """Reads the true cameras of a cameras.txt, by the names of their photos."""
    cameras = {}
    for line in path.read_text().splitlines():
        if line.startswith("#"):
            continue
        name, _, _, *numbers = line.split()
        fx, fy, cx, cy, *pose = map(float, numbers)
        u, _, vt = np.linalg.svd(np.reshape(pose[:9], (3, 3)))
        intrinsics = np.array([[fx, 0, cx + HALF_PIXEL], [0, fy, cy + HALF_PIXEL], [0, 0, 1]])
        cameras[name] = Camera(intrinsics, u @ vt, np.array(pose[9:]))
    return cameras


def homogeneous(points: Array) -> Array:
    return np.column_stack([points, np.ones(len(points))])


def sampson(fundamental: Array, first: Array, second: Array) -> Array:
    """Returns the Sampson distance of each match, in pixels."""
    in_second, in_first = homogeneous(first) @ fundamental.T, homogeneous(second) @ fundamental
    gradient = np.linalg.norm(np.hstack([in_second[:, :2], in_first[:, :2]]), axis=1)
    return np.asarray(np.abs((homogeneous(second) * in_second).sum(1)) / gradient)


def pose_error_degrees(essential: Array, rotation: Array, translation: Array) -> float:
    """Returns the larger of an essential matrix's errors in rotation and in baseline direction.

    The matrix allows two rotations and either sign of the translation, and the nearest counts.
    """
    u, _, vt = np.linalg.svd(essential)
    u, vt = u * np.sign(np.linalg.det(u)), vt * np.sign(np.linalg.det(vt))
    w = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    cos_rotation_error = max((np.trace(rotation.T @ u @ turn @ vt) - 1) / 2 for turn in (w, w.T))
    cos_direction_error = abs(u[:, 2] @ translation) / np.linalg.norm(translation)
    return float(
        np.degrees(np.arccos(np.clip(min(cos_rotation_error, cos_direction_error), -1, 1)))
    )


def score_poses(db: SceneDatabase, cameras: dict[str, Camera]) -> str:
    """Scores the verified pairs against the true cameras, as a line of `name=value` figures."""
    good = false = correct = inliers = 0
    area = 0.0
    for i, j, first, second, fundamental, essential in db.verified():
        a, b = cameras[Path(db.names[i]).name], cameras[Path(db.names[j]).name]
        rotation = b.world_from_camera.T @ a.world_from_camera
        translation = b.world_from_camera.T @ (a.centre - b.centre)
        true_essential = np.cross(np.eye(3), translation) @ rotation
        truth = np.linalg.inv(b.intrinsics).T @ true_essential @ np.linalg.inv(a.intrinsics)
        near = int((sampson(truth, first, second) < EPIPOLAR_PX).sum())
        is_good = near >= max(15, len(first) / 2)
        if is_good:
            good += 1
        else:
            false += 1
        correct += near
        inliers += len(first)
        if essential is None and fundamental is not None:
            essential = b.intrinsics.T @ fundamental @ a.intrinsics
        if essential is not None:
            area += max(0, 1 - pose_error_degrees(essential, rotation, translation) / AUC_DEGREES)
    pairs = len(cameras) * (len(cameras) - 1) / 2
    return (
        f"pose_auc5={area / pairs:.3f} false_pairs={false} good_pairs={good} "
        f"precision={correct / max(inliers, 1):.3f} correct={correct}"
    )


def model_auc(poses: dict[str, tuple[Array, Array]], cameras: dict[str, Camera]) -> float:
    """Returns the AUC of the relative poses that a model gives all pairs of the true cameras.

    `poses` has the `world_from_camera` and `centre` of each registered photo. A pair with any other
    photo counts as failed.
    """
    area = 0.0
    for a, b in combinations(poses, 2):
        (world_from_a, centre_a), (world_from_b, centre_b) = poses[a], poses[b]
        true_a, true_b = cameras[a], cameras[b]
        rotation = world_from_b.T @ world_from_a
        true_rotation = true_b.world_from_camera.T @ true_a.world_from_camera
        baseline = world_from_b.T @ (centre_a - centre_b)
        true_baseline = true_b.world_from_camera.T @ (true_a.centre - true_b.centre)
        lengths = np.linalg.norm(baseline) * np.linalg.norm(true_baseline)
        cosine = min(
            (np.trace(rotation @ true_rotation.T) - 1) / 2,
            baseline @ true_baseline / lengths if lengths > 0 else 0,
        )
        area += max(0, 1 - np.degrees(np.arccos(np.clip(cosine, -1, 1))) / AUC_DEGREES)
    return area / (len(cameras) * (len(cameras) - 1) / 2)


def score_homographies(db: SceneDatabase, sequence: Path) -> str:
    """Scores the raw matches of a sequence's first image against the true homographies."""
    correct = total = 0
    for i, j, first, second in db.raw_matches():
        points = {Path(db.names[i]).stem: first, Path(db.names[j]).stem: second}
        if "img1" not in points:
            continue
        start = points.pop("img1") - HALF_PIXEL
        ((other, end),) = points.items()
        moved = homogeneous(start) @ np.loadtxt(sequence / f"H1to{other[-1]}p").T
        errors = np.linalg.norm(moved[:, :2] / moved[:, 2:] + HALF_PIXEL - end, axis=1)
        correct, total = correct + int((errors < TRANSFER_PX).sum()), total + len(errors)
    return f"correct={correct} precision={correct / max(total, 1):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("truth", type=Path)
    args = parser.parse_args()
    db = SceneDatabase(args.database)
    if args.truth.is_dir():
        scores = score_homographies(db, args.truth)
    else:
        scores = score_poses(db, read_cameras(args.truth))
    print(f"features_per_image={db.features_per_image()} {scores}")


if __name__ == "__main__":
    main()
