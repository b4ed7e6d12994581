"""The true cameras of a rendered scene, and the files in which other programs would give them."""

import json
from typing import NamedTuple

import numpy as np
import pycolmap

# This turns COLMAP's camera axes into OpenGL's, and back.
FLIP = np.diag([1.0, -1.0, -1.0])


class Shot(NamedTuple):
    """`rotation` takes the world to the camera, and `camera` is w, h, fx, fy, cx and cy."""

    rotation: np.ndarray
    centre: np.ndarray
    camera: tuple

    @property
    def qvec(self):
        return np.roll(pycolmap.Rotation3d(self.rotation).quat, 1)

    @property
    def tvec(self):
        return -self.rotation @ self.centre


def true_shots(photos):
    """Reads the cameras.txt beside a folder of photos."""
    shots = {}
    for line in (photos.parent / "cameras.txt").read_text().splitlines():
        if not line.startswith("#"):
            name, width, height, *numbers = line.split()
            fx, fy, cx, cy, *pose = map(float, numbers)
            u, _, vt = np.linalg.svd(np.reshape(pose[:9], (3, 3)))
            camera = int(width), int(height), fx, fy, cx + 0.5, cy + 0.5
            shots[name] = Shot((u @ vt).T, np.array(pose[9:]), camera)
    return shots


def words(values):
    return " ".join(map(str, values))


def write_colmap_text(shots, folder):
    folder.mkdir(parents=True, exist_ok=True)
    ids = {camera: id for id, camera in enumerate({s.camera: 0 for s in shots.values()}, 1)}
    cameras = [f"{id} PINHOLE {words(camera)}\n" for camera, id in ids.items()]
    images = [
        f"{id} {words(shot.qvec)} {words(shot.tvec)} {ids[shot.camera]} {name}\n\n"
        for id, (name, shot) in enumerate(shots.items(), 1)
    ]
    (folder / "cameras.txt").write_text("".join(cameras))
    (folder / "images.txt").write_text("# Image list\n" + "".join(images))
    (folder / "points3D.txt").touch()
    return folder


def transforms_of(shots):
    frames = []
    for name, shot in shots.items():
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = shot.rotation.T @ FLIP, shot.centre
        intrinsics = dict(zip(["w", "h", "fl_x", "fl_y", "cx", "cy"], shot.camera, strict=True))
        frames.append(
            {"file_path": f"./images/{name}", "transform_matrix": matrix.tolist()} | intrinsics
        )
    return {"frames": frames}


def write_transforms(shots, file):
    file.write_text(json.dumps(transforms_of(shots), indent=1))
    return file


def as_dictionary(shots):
    return {name: (shot.qvec, shot.tvec) for name, shot in shots.items()}


def with_noise(shots, degrees, metres):
    random = np.random.default_rng(0)

    def step(length):
        direction = random.normal(size=3)
        return length * direction / np.linalg.norm(direction)

    return {
        name: shot._replace(
            rotation=pycolmap.Rotation3d(step(np.radians(degrees))).matrix() @ shot.rotation,
            centre=shot.centre + step(metres),
        )
        for name, shot in shots.items()
    }


def centre_errors(model, shots):
    return np.linalg.norm(model.centres - [shots[name].centre for name in model.names], axis=1)


def degrees_between(a, b):
    return np.degrees(pycolmap.Rotation3d(a @ b.T).angle())
