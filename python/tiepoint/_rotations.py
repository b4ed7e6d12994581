"""Converts between rotation matrices and unit quaternions w, x, y, z."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


def rotation_matrices(quaternions: Matrix) -> Matrix:
    """Takes an array of the shape (..., 4), and returns one of the shape (..., 3, 3)."""
    w, x, y, z = np.moveaxis(quaternions, -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def quaternion_of(rotation: Matrix) -> Matrix:
    """Returns the quaternion of the nearest rotation, by Bar-Itzhack's eigenvector method."""
    trace, skew = np.trace(rotation), rotation - rotation.T
    form = np.empty((4, 4))
    form[0, 0] = trace
    form[0, 1:] = form[1:, 0] = skew[2, 1], skew[0, 2], skew[1, 0]
    form[1:, 1:] = rotation + rotation.T - trace * np.eye(3)
    quaternion: Matrix = np.linalg.eigh(form)[1][:, -1]
    return quaternion if quaternion[0] >= 0 else -quaternion
