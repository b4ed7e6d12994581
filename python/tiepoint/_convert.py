"""Converts between the package's values and the plain tuples and arrays of the compiled module.

Each `raw_x` function checks a user's value and returns it in the compiled module's form. Each
`x_from` function goes the other way.
"""

import os
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._values import (
    Camera,
    Features,
    GpsFix,
    Localization,
    MatchGuide,
    Model,
    TrackObservations,
    TwoViewGeometry,
)

Path = str | os.PathLike[str]
Option = bool | float | Path | Iterable[Any] | Model | None
Raw = tuple[Any, ...]

# These are DLPack's numbers for a CUDA device and for CUDA's legacy default stream.
DLPACK_CUDA = 2
DLPACK_DEFAULT_STREAM = 1
# These four tables follow the numbers of the enumerations in the C++ headers.
CAMERA_MODELS = (
    *("SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "OPENCV_FISHEYE"),
    *("FULL_OPENCV", "FOV", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE", "THIN_PRISM_FISHEYE"),
    *("RAD_TAN_THIN_PRISM_FISHEYE", "SIMPLE_DIVISION", "DIVISION", "SIMPLE_FISHEYE", "FISHEYE"),
    *("EUCM", "EQUIRECTANGULAR"),
)
PAIR_KINDS = {
    0: "none",
    2: "calibrated",
    3: "uncalibrated",
    4: "planar",
    5: "panoramic",
    6: "planar_or_panoramic",
}
PAIR_OUTCOMES = {
    1: "verified",
    2: "too_few_features",
    3: "too_few_matches",
    4: "no_consistent_geometry",
    5: "overlay",
}
LOCALIZATION_OUTCOMES = (
    "localized",
    "too_few_features",
    "too_few_inliers",
    "ambiguous",
    "pose_undetermined",
)


def raw_path(path: Path) -> str:
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise ValueError(f"{text!r} is not a path")
    return text


def _option_text(name: str, value: object) -> str:
    """Returns an option's value as the command line would spell it."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value).replace("_", "-") if name == "reset" else os.fsdecode(value)
    if isinstance(value, Real):
        return str(value)
    if isinstance(value, list | tuple | np.ndarray) and name in ("camera_params", "reset"):
        return _option_text(name, ",".join(_option_text(name, item) for item in value))
    raise TypeError(f"{name} cannot be of the type {type(value).__name__}")


def raw_options(options: dict[str, Option]) -> dict[str, str]:
    return {
        name.replace("_", "-"): _option_text(name, value)
        for name, value in options.items()
        if value is not None
    }


def _is_on_gpu(image: Any) -> bool:
    return hasattr(image, "__dlpack_device__") and image.__dlpack_device__()[0] == DLPACK_CUDA


def raw_image(name: str, image: Any) -> object:
    """Returns a contiguous array, or a DLPack capsule for a CUDA tensor. Errors call it `name`."""
    if isinstance(image, str | os.PathLike):
        raise TypeError(f"{name} is a path, not an array; read_photo() reads one")
    on_gpu = _is_on_gpu(image)
    array = image if on_gpu else np.ascontiguousarray(image)
    shape = tuple(array.shape)
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,)) or 0 in shape:
        raise ValueError(f"{name} has the shape {shape}, not (height, width) or (height, width, 3)")
    if on_gpu:
        return image.__dlpack__(stream=DLPACK_DEFAULT_STREAM)
    if array.dtype not in (np.uint8, np.float32):
        raise TypeError(f"{name} is {array.dtype}, not uint8, or float32 from 0 to 1")
    # Resampling may overshoot 0 and 1 a little. Values far outside mean another scale, such as 255.
    if array.dtype == np.float32:
        lowest, highest = np.nanmin(array), np.nanmax(array)
        if lowest < -0.5 or highest > 1.5:
            raise ValueError(f"{name} runs from {lowest} to {highest}, not from 0 to 1")
    return array


def raw_mask(mask: Any, image: Any) -> object:
    if not _is_on_gpu(mask):
        mask = np.asarray(mask)
        if mask.dtype not in (bool, np.uint8):
            raise TypeError(f"the mask is {mask.dtype}, not bool or uint8")
        mask = mask.view(np.uint8)
    shape, wanted = tuple(np.shape(mask)), tuple(np.shape(image))[:2]
    if shape != wanted:
        raise ValueError(f"the mask has the shape {shape}, not the image's {wanted}")
    return raw_image("the mask", mask)


def _table(name: str, values: ArrayLike, kinds: str, *columns: int) -> NDArray[Any]:
    """Returns a 2-D array, which must have one of these dtype kinds and numbers of columns."""
    table = np.asarray(values)
    if table.ndim != 2 or table.shape[1] not in columns:
        wanted = " or ".join(f"(n, {count})" for count in columns)
        raise ValueError(f"{name} have the shape {table.shape}, not {wanted}")
    if table.dtype.kind not in kinds:
        raise TypeError(f"{name} cannot be {table.dtype}")
    return table


def _plain_floats(values: Any) -> Any:
    """Returns a PyTorch tensor of floats as contiguous float32 without gradients, on its device."""
    is_tensor = hasattr(values, "detach") and values.is_floating_point()
    return values.detach().float().contiguous() if is_tensor else values


def raw_keypoints(keypoints: Any) -> NDArray[np.float32]:
    """Returns rows of x, y, scale and angle. Positions alone get the scale 0, for "unknown"."""
    keypoints = _plain_floats(keypoints)
    # These are PyTorch's and CuPy's ways to the host.
    for method in ("cpu", "get"):
        if _is_on_gpu(keypoints) and hasattr(keypoints, method):
            keypoints = getattr(keypoints, method)()
    table = _table("keypoints", keypoints, "fiu", 4, 2)
    return np.ascontiguousarray(np.pad(table, ((0, 0), (0, 4 - table.shape[1]))), np.float32)


def raw_matches(matches: ArrayLike) -> NDArray[np.uint32]:
    table = _table("matches", matches, "iu", 2)
    indices = np.ascontiguousarray(table, np.uint32)
    if not np.array_equal(table, indices):
        raise ValueError("matches must be indices from 0 up")
    return indices


def _feature_type(rows: NDArray[Any]) -> int:
    """Returns the number of the feature type whose descriptors have this dtype and width."""
    for feature_type, (dtype, width, _) in enumerate(_core.descriptor_layouts):
        if rows.dtype == dtype and rows.shape[1] == width:
            return feature_type
    known = " or ".join(f"{width} {dtype}" for dtype, width, _ in _core.descriptor_layouts)
    raise TypeError(f"descriptors are {rows.shape[1]} {rows.dtype}, not floats or {known}")


def _quantised_if_floats(descriptors: Any) -> NDArray[Any]:
    """Returns descriptors on the host. Floats become learned ones, on the device that has them."""
    descriptors = _plain_floats(descriptors)
    on_gpu = _is_on_gpu(descriptors)
    rows = descriptors if on_gpu else np.asarray(descriptors)
    if len(rows.shape) != 2:
        raise ValueError(f"descriptors have the shape {tuple(rows.shape)}, not (n, width)")
    if on_gpu:
        if not str(rows.dtype).endswith("float32"):
            raise TypeError(f"descriptors on a GPU are {rows.dtype}, not float32")
        return _core.quantise_descriptors(rows.__dlpack__(stream=DLPACK_DEFAULT_STREAM))
    if rows.dtype.kind != "f":
        return np.asarray(rows)
    return _core.quantise_descriptors(np.ascontiguousarray(rows, np.float32))


def raw_features(features: Features) -> Raw:
    if not isinstance(features, Features):
        raise TypeError(f"expected Features, not {type(features).__name__}")
    rows = _quantised_if_floats(features.descriptors)
    feature_type = _feature_type(rows)
    _, _, has_sign = _core.descriptor_layouts[feature_type]
    if has_sign:
        signs = features.laplacian_signs
        if signs is None or np.shape(signs) != (len(rows),):
            raise ValueError("each of these descriptors needs one of laplacian_signs")
        rows = np.column_stack([rows.view(np.int8), np.sign(signs).astype(np.int8)])
    keypoints = raw_keypoints(features.keypoints)
    if len(keypoints) != len(rows):
        raise ValueError(f"there are {len(keypoints)} keypoints but {len(rows)} descriptors")
    return keypoints, np.ascontiguousarray(rows).view(np.uint8), feature_type


def raw_camera(camera: Camera) -> Raw:
    if not isinstance(camera, Camera):
        raise TypeError(f"expected a Camera, not {type(camera).__name__}")
    if camera.model not in CAMERA_MODELS:
        raise ValueError(f"the camera model is {camera.model!r}, not one of {CAMERA_MODELS}")
    size = int(camera.width), int(camera.height)
    params = [float(value) for value in camera.params]
    return CAMERA_MODELS.index(camera.model), *size, params, bool(camera.focal_known)


def _raw_matrix(matrix: ArrayLike | None) -> list[float] | None:
    if matrix is None:
        return None
    if np.shape(matrix) != (3, 3):
        raise ValueError(f"a guide's matrix has the shape {np.shape(matrix)}, not (3, 3)")
    return [float(value) for value in np.ravel(matrix)]


def raw_guide(guide: MatchGuide) -> Raw:
    if not isinstance(guide, MatchGuide):
        raise TypeError(f"expected a MatchGuide, not {type(guide).__name__}")
    matrices = map(_raw_matrix, (guide.fundamental, guide.homography))
    cameras = (
        raw_camera(camera) if camera else None
        for camera in (guide.first_camera, guide.second_camera)
    )
    return *matrices, float(guide.max_error), *cameras


def features_from(raw: Raw) -> Features:
    keypoints, rows, feature_type = raw
    dtype, width, has_sign = _core.descriptor_layouts[feature_type]
    signs = rows[:, width].view(np.int8).copy() if has_sign else None
    return Features(keypoints, np.ascontiguousarray(rows[:, :width]).view(dtype), signs)


def camera_from(raw: Raw) -> Camera:
    model, width, height, params, focal_known = raw
    name = CAMERA_MODELS[model] if model < len(CAMERA_MODELS) else str(model)
    return Camera(name, width, height, tuple(params), focal_known)


def gps_from(raw: Raw | None) -> GpsFix | None:
    return GpsFix(*raw) if raw else None


def observations_from(raw: Raw) -> TrackObservations:
    track, image, feature, xy = raw
    return TrackObservations(track.ravel(), image.ravel(), feature.ravel(), xy)


def model_from(raw: Raw) -> Model:
    names, poses, cameras, points, colours, errors, observations = raw
    return Model(
        names,
        poses[:, :4].copy(),
        poses[:, 4:].copy(),
        [camera_from(camera) for camera in cameras],
        points,
        colours,
        errors.ravel(),
        observations_from(observations),
    )


def localization_from(raw: Raw) -> Localization:
    outcome, qvec, tvec, camera, camera_estimated, xy, points = raw
    return Localization(
        LOCALIZATION_OUTCOMES[outcome],
        None if qvec is None else np.array(qvec),
        None if tvec is None else np.array(tvec),
        None if camera is None else camera_from(camera),
        camera_estimated,
        xy,
        points.ravel(),
    )


def geometry_from(raw: Raw) -> TwoViewGeometry:
    kind, inliers, *parts = raw
    shapes = (3, 3), (3, 3), (3, 3), (4,), (3,)
    arrays = (
        None if part is None else np.reshape(part, shape)
        for part, shape in zip(parts, shapes, strict=True)
    )
    return TwoViewGeometry(PAIR_KINDS.get(kind, "other"), inliers, *arrays)
