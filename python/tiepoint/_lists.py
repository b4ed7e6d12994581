"""Checks the lists and dictionaries that take the place of files, for the compiled module."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._convert import Option, Raw, raw_camera
from ._rotations import quaternion_of, rotation_matrices
from ._values import Camera, Localization, Model

# A rotation matrix may be off by this much, as after rounding to three decimal places.
ROTATION_TOLERANCE = 0.01


def _name(name: object) -> str:
    """Returns a name as text. A path that exists may be relative to the working folder."""
    if isinstance(name, os.PathLike):
        return os.fsdecode(Path(name).absolute() if Path(name).exists() else name)
    if not isinstance(name, str):
        raise TypeError(f"a name cannot be of the type {type(name).__name__}")
    return name


def _numbers(values: Any, count: int, what: str) -> list[float]:
    numbers = np.asarray(values, float).ravel()
    if len(numbers) != count:
        raise ValueError(f"{what} has {len(numbers)} numbers, not {count}")
    return [float(number) for number in numbers]


def _pair(pair: Any) -> tuple[str, str]:
    names = list(pair) if isinstance(pair, Iterable) and not isinstance(pair, str) else []
    if len(names) != 2:
        raise ValueError(f"{pair!r} is not two names")
    return _name(names[0]), _name(names[1])


def _pairs(pairs: Any) -> list[tuple[str, str]]:
    return [_pair(pair) for pair in pairs]


def _is_matrix(pose: Any) -> bool:
    return len(pose) in (3, 4) and all(np.shape(row) == (4,) for row in pose)


def _parts_of_matrix(matrix: Any, name: str) -> Raw:
    matrix = np.asarray(matrix, float)
    if not np.isfinite(matrix).all() or not np.allclose(matrix[3:], [0, 0, 0, 1], atol=1e-6):
        raise ValueError(f"the matrix of {name} is not finite, or its last row is not 0, 0, 0, 1")
    quaternion = quaternion_of(matrix[:3, :3])
    if not np.allclose(rotation_matrices(quaternion), matrix[:3, :3], atol=ROTATION_TOLERANCE):
        raise ValueError(f"the matrix of {name} holds no rotation")
    return quaternion, matrix[:3, 3]


def _pose(name: str, pose: Any) -> Raw:
    """Takes a matrix from world to camera, or a qvec, a tvec and perhaps a camera."""
    if isinstance(pose, Mapping) and {"qvec", "tvec"} <= pose.keys():
        pose = pose["qvec"], pose["tvec"], pose.get("camera")
    if not isinstance(pose, list | tuple | np.ndarray) or len(pose) not in (2, 3, 4):
        raise TypeError(f"the pose of {name} is neither (qvec, tvec) nor a 3x4 or 4x4 matrix")
    qvec, tvec, camera = (*(_parts_of_matrix(pose, name) if _is_matrix(pose) else pose), None)[:3]
    if isinstance(camera, Mapping):
        camera = Camera(**camera)
    return (
        name,
        _numbers(qvec, 4, f"the qvec of {name}"),
        _numbers(tvec, 3, f"the tvec of {name}"),
        None if camera is None else raw_camera(camera),
    )


def _items(option: str, values: Any) -> Iterable[tuple[Any, Any]]:
    """Returns names with their values, from a dictionary or a list of pairs or of dictionaries."""
    if isinstance(values, Mapping):
        return values.items()
    items = [(one["name"], one) if isinstance(one, Mapping) else one for one in values]
    if not all(isinstance(item, list | tuple) and len(item) == 2 for item in items):
        raise TypeError(f"{option} must map names to values")
    return items


def _poses(poses: Any) -> list[Raw]:
    if isinstance(poses, Model):
        parts = zip(poses.qvecs, poses.tvecs, poses.cameras, strict=True)
        poses = dict(zip(poses.names, parts, strict=True))
    items = _items("poses", poses)
    items = [(name, vars(one) if isinstance(one, Localization) else one) for name, one in items]
    # Localisation gives None for a photo without a pose.
    return [
        _pose(_name(name), pose)
        for name, pose in items
        if pose is not None and not (isinstance(pose, Mapping) and pose.get("qvec", ()) is None)
    ]


def _positions(positions: Any) -> list[Raw]:
    items = _items("positions", positions)
    return [(_name(name), _numbers(xyz, 3, f"the position of {name}")) for name, xyz in items]


# These are in the order of the fields of job::Lists.
CONVERTERS: dict[str, Callable[[Any], list[Any]]] = {
    "image_list": lambda names: [_name(name) for name in names],
    "pair_list": _pairs,
    "poses": _poses,
    "positions": _positions,
    "exclude_pairs": _pairs,
    "keep_pairs": _pairs,
}
# An empty one of these clears the list that the database has.
MAY_BE_EMPTY = ("exclude_pairs", "keep_pairs")


def take_lists(options: dict[str, Option]) -> Raw:
    """Removes from the options each list that is no path, and returns them all."""
    lists: list[list[Any] | None] = []
    for name, convert in CONVERTERS.items():
        is_list = isinstance(options.get(name), Iterable | Model) and not isinstance(
            options[name], str | bytes
        )
        lists.append(convert(options.pop(name)) if is_list else None)
        if lists[-1] == [] and name not in MAY_BE_EMPTY:
            raise ValueError(f"{name} is empty")
    return tuple(lists)


NO_LISTS: Raw = (None,) * len(CONVERTERS)
