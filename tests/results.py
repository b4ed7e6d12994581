"""Reads the tracks and the model of a database by image name, so that ids do not matter."""

import csv
import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pycolmap
from databases import digest, keypoints


def tracks(program, database):
    """Returns the exported tracks, each as a set of (name, x, y)."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tracks.csv")
        subprocess.run(
            [program, "export", database, file, "--format=tracks", "--quiet"], check=True
        )
        _, *rows = csv.reader(file.read_text().splitlines())
    found = defaultdict(set)
    for track, name, *position in rows:
        found[track].add((name, *np.float32(position).tolist()))
    return set(map(frozenset, found.values()))


def model_files(folder, database, decimals=None):
    """Returns a digest of each image and of the points, for each piece in the folder.

    Each image must have the keypoints that the database has now. Give `decimals` to compare
    databases with other ids: a rig's poses are composed in the order of those, which rounds them.
    """

    def listed(values):
        # Adding zero turns a negative zero into a positive one.
        return (values if decimals is None else values.round(decimals) + 0.0).tolist()

    pieces = []
    for piece in sorted(folder.glob("[0-9]*")):
        model = pycolmap.Reconstruction(piece)
        names = {number: image.name for number, image in model.images.items()}
        found = {}
        for image in model.images.values():
            positions = [point.xy for point in image.points2D]
            assert np.array_equal(positions, keypoints(database, image.name)[:, :2]), image.name
            frame = sorted(names[data.id] for data in image.frame.data_ids if data.id in names)
            pose = listed(image.cam_from_world().matrix())
            found[image.name] = digest(pose, listed(image.camera.params), frame)
        points = [
            (
                sorted((names[one.image_id], one.point2D_idx) for one in point.track.elements),
                listed(point.xyz),
                point.color.tolist(),
            )
            for point in model.points3D.values()
        ]
        georeference = [file.read_text() for file in piece.glob("georeference.json")]
        pieces.append({"images": found, "points": digest(sorted(points), georeference)})
    return pieces


def aligned(program, database, folder, *words, decimals=None):
    """Runs `align`, and returns the model's files, or None if no photo can be placed.

    The database must then hold the same model, and give it without aligning again.
    """

    def align(out, *options):
        command = [program, "align", database, out, "--json", *options]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == ('"error"' in done.stdout), done.stderr
        return json.loads(done.stdout)

    if error := align(folder, *words).get("error"):
        assert "no photo can be placed" in error or "no verified pair" in error, error
        return None
    pieces = model_files(folder, database)
    with tempfile.TemporaryDirectory() as copy:
        assert not align(copy)["model"]["aligned"]
        assert model_files(Path(copy), database) == pieces != []
    return pieces if decimals is None else model_files(folder, database, decimals)
