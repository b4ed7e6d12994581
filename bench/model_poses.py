"""Reads the poses of a piece of a model, and measures them against the true ones."""

import os
import struct
from pathlib import Path

import accuracy
import numpy as np
from scene_database import Array

KEYPOINT_BYTES = 24


def rotation_of(w: float, axis: Array) -> Array:
    """Returns the matrix of a quaternion, which need not have unit length."""
    cross = np.cross(np.eye(3), axis)
    return np.asarray(np.eye(3) + 2 * (w * cross + cross @ cross) / (w * w + axis @ axis))


def read_poses(piece: Path) -> tuple[list[str], Array, Array]:
    """Returns the names, rotations and centres in images.bin. It skips the keypoints, for speed."""
    names, rotations, centres = [], [], []
    with (piece / "images.bin").open("rb") as file:
        for _ in range(int.from_bytes(file.read(8), "little")):
            _, w, *pose, _ = struct.unpack("<I7dI", file.read(64))
            names.append(b"".join(iter(lambda: file.read(1), b"\0")).decode())
            rotations.append(rotation_of(w, np.array(pose[:3])))
            centres.append(-rotations[-1].T @ pose[3:])
            file.seek(KEYPOINT_BYTES * int.from_bytes(file.read(8), "little"), os.SEEK_CUR)
    return names, np.array(rotations), np.array(centres)


def pose_errors(piece: Path, truth: dict[str, accuracy.Camera]) -> tuple[float, float]:
    """Returns the largest errors of a piece's centres and rotations, after the best similarity."""
    names, rotations, centres = read_poses(piece)
    turns = np.array([truth[name].world_from_camera for name in names]) @ rotations
    # The rotations give the turn, which centres on a line would leave open.
    u, _, vt = np.linalg.svd(turns.sum(0))
    found = centres @ (u @ vt).T
    expected = np.array([truth[name].centre for name in names])
    found, expected = found - found.mean(0), expected - expected.mean(0)
    found *= np.linalg.norm(expected) / np.linalg.norm(found)
    distances = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(np.ptp(expected, axis=0))
    cosines = ((turns * (u @ vt)).sum((1, 2)) - 1) / 2
    return float(distances.max()), float(np.degrees(np.arccos(min(1, cosines.min()))))
