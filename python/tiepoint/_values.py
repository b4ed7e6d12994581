"""The data classes that the package's functions take and return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._rotations import Matrix, rotation_matrices


@dataclass(frozen=True)
class Camera:
    """A camera model, an image size in pixels, and intrinsics.

    `model` is one of COLMAP's names, such as "PINHOLE", and `params` are in COLMAP's order.
    `focal_known` is False if the focal length is only a guess.
    """

    model: str
    width: int
    height: int
    params: Sequence[float]
    focal_known: bool = True


@dataclass(frozen=True)
class GpsFix:
    """A position on the earth in WGS 84, where north and east are positive."""

    latitude_degrees: float
    longitude_degrees: float
    altitude_m: float | None = None


@dataclass(frozen=True, eq=False)
class GreyPhoto:
    """A photo decoded to 8-bit grey, without applying EXIF's orientation.

    `mask` is 0 where the photo is transparent, and is None if no pixel is.
    """

    pixels: NDArray[np.uint8]
    mask: NDArray[np.uint8] | None
    camera: Camera
    gps: GpsFix | None


@dataclass(frozen=True, eq=False)
class Features:
    """An image's keypoints and descriptors, with a row of each array for each feature.

    A keypoint is x, y, sigma and an angle in radians; the first pixel's centre is (0.5, 0.5).
    SIFT descriptors are 128 uint8. SURF's are 64 int8, and come with the signs of the Laplacian.
    Learned ones are given as up to 128 floats, and a database returns them as 127 int8.
    """

    keypoints: NDArray[np.float32]
    descriptors: NDArray[Any]
    laplacian_signs: NDArray[np.int8] | None = None

    def __len__(self) -> int:
        return len(self.keypoints)


@dataclass(frozen=True, eq=False)
class MatchGuide:
    """The two-view geometry that limits where guided matching looks.

    Give a fundamental matrix, a homography or both. `max_error` is in the keypoints' own pixels.
    The matrices act on undistorted pixels, so give the cameras if the keypoints are distorted.
    """

    fundamental: ArrayLike | None = None
    homography: ArrayLike | None = None
    max_error: float = 2
    first_camera: Camera | None = None
    second_camera: Camera | None = None


@dataclass(frozen=True, eq=False)
class TwoViewGeometry:
    """A pair's inliers and the models that they fit. A model that was not estimated is None.

    The models go from the first image to the second: x2' F x1 = 0, x2 ~ H x1 and X2 = R X1 + t.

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
class TrackObservations:
    """The observations of a scene's tracks, with a row of each array for each observation.

    The rows are sorted by `track`, which counts from 0, and then by `image`, which indexes
    Database.image_names(). `feature` indexes that image's features, and `xy` is its position.
    """

    track: NDArray[np.uint32]
    image: NDArray[np.uint32]
    feature: NDArray[np.uint32]
    xy: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.track)


@dataclass(frozen=True, eq=False)
class Model:
    """One piece of a sparse model.

    `names`, `qvecs`, `tvecs` and `cameras` have a row for each placed image. The point X of the
    world is R X + t in its camera's frame, where the qvec is R as a quaternion w, x, y, z.
    `points`, `colours` and `errors_px` have a row for each point. In `observations`, `track`
    indexes the points and `image` the names.
    """

    names: list[str]
    qvecs: Matrix
    tvecs: Matrix
    cameras: list[Camera]
    points: Matrix
    colours: NDArray[np.uint8]
    errors_px: NDArray[np.float32]
    observations: TrackObservations

    @property
    def rotations(self) -> Matrix:
        """Each image's R, as an array of the shape (n, 3, 3)."""
        return rotation_matrices(self.qvecs)

    @property
    def centres(self) -> Matrix:
        """Where each photo was taken."""
        centres: Matrix = -np.einsum("nji,nj->ni", self.rotations, self.tvecs)
        return centres


@dataclass(frozen=True, eq=False)
class Localization:
    """A photo's pose in a model, in the conventions of Model, and the camera that goes with it.

    `outcome` is "localized" or why the pose is None, as `tiepoint localize --json` has it.
    Each inlier has a row in `inlier_xy`, and in `inlier_points` its index in the model's points.
    """

    outcome: str
    qvec: Matrix | None
    tvec: Matrix | None
    camera: Camera | None
    camera_estimated: bool
    inlier_xy: NDArray[np.float32]
    inlier_points: NDArray[np.uint32]

    @property
    def inliers(self) -> int:
        return len(self.inlier_points)


@dataclass(frozen=True, eq=False)
class VerifiedPair:
    """The result of verify_matches().

    `outcome` is "verified" or the reason for rejection, in the words of `tiepoint info --json`.
    """

    outcome: str
    geometry: TwoViewGeometry
