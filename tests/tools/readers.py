"""Reads each export as its tool does, from the tools' own descriptions, into plain arrays.

Every reader returns {image name: (points, descriptors)} and {(name, name): matches}, with the
points' columns as the file has them.
"""

import gzip
import json
import pickle
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import h5py
import numpy as np

BYTES = {128: np.uint8, 64: np.int8}


def database(path, table="two_view_geometries"):
    with closing(sqlite3.connect(path)) as db:
        names = dict(db.execute("SELECT image_id, name FROM images"))
        features = {}
        for image, rows, cols, points, width, descriptors in db.execute(
            "SELECT image_id, k.rows, k.cols, k.data, d.cols, d.data "
            "FROM keypoints k JOIN descriptors d USING (image_id)"
        ):
            points = np.frombuffer(points or b"", np.float32).reshape(rows, cols)
            if cols == 6:
                shape = points[:, 2] + 1j * points[:, 4]
                points = np.column_stack([points[:, :2], np.abs(shape), np.angle(shape)])
            features[names[image]] = (
                points,
                np.frombuffer(descriptors or b"", BYTES[width]).reshape(-1, width),
            )
        matches = {
            tuple(names[image] for image in divmod(pair, 2**31 - 1)): np.frombuffer(
                data, np.uint32
            ).reshape(-1, 2)
            for pair, data in db.execute(f"SELECT pair_id, data FROM {table} WHERE rows > 0")
        }
    return features, matches


def colmap_text(out):
    features = {}
    for file in (out / "features").rglob("*.txt"):
        rows = np.loadtxt(file, skiprows=1, ndmin=2)
        assert file.read_text().startswith(f"{len(rows)} 128\n")
        features[str(file.relative_to(out / "features"))[:-4]] = rows[:, :4], rows[:, 4:]
    matches = {}
    for block in (out / "matches.txt").read_text().split("\n\n")[:-1]:
        first, second, *indices = block.split()
        matches[first, second] = np.array(indices, int).reshape(-1, 2)
    return features, matches


def regions(stem, floats):
    data = Path(f"{stem}.desc").read_bytes()
    (count,) = struct.unpack_from("<Q", data)
    descriptors = np.frombuffer(data, "<f4" if floats else np.uint8, offset=8)
    descriptors = descriptors.reshape(count, 64 if floats else 128)
    return np.loadtxt(f"{stem}.feat", ndmin=2), descriptors


def match_table(file, names, header=()):
    words = file.read_text().split()
    matches = {}
    while words:
        first, second = int(words[0]), int(words[1])
        start = 3 + len(header)
        assert first < second and tuple(words[2 : start - 1]) == header
        end = start + 2 * int(words[start - 1])
        matches[names[first], names[second]] = np.array(words[start:end], int).reshape(-1, 2)
        words = words[end:]
    return matches


def openmvg(out):
    names = {}
    for entry in json.loads((out / "sfm_data.json").read_text())["views"]:
        view = entry["value"]["ptr_wrapper"]["data"]
        names[view["id_view"]] = str(Path(view["local_path"], view["filename"]))
    describer = json.loads((out / "image_describer.json").read_text())["regions_type"]
    floats = {"SIFT_Regions": False, "AKAZE_Float_Regions": True}[describer["polymorphic_name"]]
    features = {name: regions(out / Path(name).stem, floats) for name in names.values()}
    return features, match_table(out / "matches.f.txt", names)


def alicevision(out, names):
    (kind,) = {file.suffixes[0][1:] for file in (out / "features").iterdir()}
    floats = {"sift": False, "akaze": True}[kind]
    features = {
        name: regions(out / f"features/{view}.{kind}", floats) for view, name in names.items()
    }
    return features, match_table(out / "matches/0.matches.txt", names, ("1", kind))


def hloc(out):
    pairs = [tuple(line.split()) for line in (out / "pairs.txt").read_text().splitlines()]
    features, matches = {}, {}
    with h5py.File(out / "features.h5") as file:
        paths = []
        file.visit(paths.append)
        for name in (path[:-10] for path in paths if path.endswith("/keypoints")):
            group = file[name]
            assert group["scores"].shape == group["scales"].shape
            points = np.column_stack([group["keypoints"], group["scales"], group["oris"]])
            features[name] = points, group["descriptors"][()].T
    with h5py.File(out / "matches.h5") as file:
        for pair in pairs:
            group = file["/".join(name.replace("/", "-") for name in pair)]
            partners = group["matches0"][()]
            assert len(partners) == len(group["matching_scores0"]) == len(features[pair[0]][0])
            matches[pair] = np.column_stack([np.arange(len(partners)), partners])[partners >= 0]
    return features, matches


class OnlyArrays(pickle.Unpickler):
    def find_class(self, module, name):
        assert (module, name) == ("numpy", "ndarray")
        return np.ndarray


def opensfm(out):
    features, matches = {}, {}
    for photo in (out / "images").iterdir():
        with np.load(out / f"features/{photo.name}.features.npz") as arrays:
            assert arrays["OPENSFM_FEATURES_VERSION"] == 3
            for key in ("segmentations", "instances", "segmentation_labels"):
                assert arrays[key].shape == (0,)
            features[photo.name] = arrays["points"], arrays["descriptors"]
        with gzip.open(out / f"matches/{photo.name}_matches.pkl.gz") as file:
            matches |= {(photo.name, other): m for other, m in OnlyArrays(file).load().items()}
    return features, matches


def visualsfm(out):
    features = {}
    for name in (out / "list.txt").read_text().split():
        assert (out / name).is_file()
        data = (out / name).with_suffix(".sift").read_bytes()
        magic, count, *widths = struct.unpack_from("<8s3i", data)
        assert (magic, widths, data[-4:]) == (b"SIFTV4.0", [5, 128], b"\xffEOF")
        points = np.frombuffer(data, "<f4", 5 * count, 20).reshape(count, 5)
        assert (np.diff(points[:, 3]) <= 0).all()
        descriptors = np.frombuffer(data[20 + 20 * count : -4], np.uint8).reshape(count, 128)
        features[name] = points[:, [0, 1, 3, 4]], descriptors
    lines = [line.split() for line in (out / "matches.txt").read_text().splitlines()]
    matches = {}
    for (first, second, count), *indices in zip(lines[::3], lines[1::3], lines[2::3], strict=True):
        matches[first, second] = np.array(indices, int).T.reshape(int(count), 2)
    return features, matches


def bundler(out):
    features = {}
    for path in (line.split()[0] for line in (out / "list.txt").read_text().splitlines()):
        header, *lines = (out / f"{path[:-3]}key").read_text().splitlines()
        count = int(header.removesuffix(" 128"))
        assert [len(line.split()) for line in lines] == [4, 20, 20, 20, 20, 20, 20, 8] * count
        rows = np.array(" ".join(lines).split(), float).reshape(count, 132)
        name = (out / path).resolve(strict=True).name if (out / path).is_symlink() else None
        features[name] = rows[:, :4], rows[:, 4:]
    return features, match_table(out / "matches.init.txt", list(features))
