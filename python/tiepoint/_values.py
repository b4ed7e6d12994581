"""The values that go in and come out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Camera:
    """One of COLMAP's models by name, such as "PINHOLE", with its parameters in COLMAP's order."""

    model: str
    width: int
    height: int
    params: Sequence[float]
    focal_known: bool = True


@dataclass(frozen=True)
class GpsFix:
    latitude_degrees: float
    longitude_degrees: float
    altitude_m: float | None = None


@dataclass(frozen=True, eq=False)
class GreyPhoto:
    """As stored: EXIF's orientation is not applied. The mask is 0 where it is transparent."""

    pixels: NDArray[np.uint8]
    mask: NDArray[np.uint8] | None
    camera: Camera
    gps: GpsFix | None


@dataclass(frozen=True, eq=False)
class Features:
    """A row for each feature.

    A keypoint is x, y, sigma and an angle in radians; the first pixel's centre is (0.5, 0.5).
    SIFT descriptors are 128 uint8. SURF's are 64 int8, and come with the signs of the Laplacian.
    """

    keypoints: NDArray[np.float32]
    descriptors: NDArray[Any]
    laplacian_signs: NDArray[np.int8] | None = None

    def __len__(self) -> int:
        return len(self.keypoints)


@dataclass(frozen=True, eq=False)
class MatchGuide:
    """Either matrix or both, on pixels that the cameras undistort if they are given."""

    fundamental: ArrayLike | None = None
    homography: ArrayLike | None = None
    max_error: float = 2
    first_camera: Camera | None = None
    second_camera: Camera | None = None


@dataclass(frozen=True, eq=False)
class TwoViewGeometry:
    """From the first image to the second: x2' F x1 = 0, x2 ~ H x1 and X2 = R X1 + t.

    The kind is "calibrated", "uncalibrated", "planar", "panoramic" or "none"; COLMAP's may also be
    "planar_or_panoramic" or "other". The rotation is a quaternion w, x, y, z.
    """

    kind: str
    inliers: NDArray[np.uint32]
    fundamental: Matrix | None
    essential: Matrix | None
    homography: Matrix | None
    rotation: Matrix | None
    translation: Matrix | None


@dataclass(frozen=True, eq=False)
class VerifiedPair:
    """The outcome is "verified", or why not, in the words of `tiepoint info --json`."""

    outcome: str
    geometry: TwoViewGeometry
