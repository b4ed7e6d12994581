#!/usr/bin/env python3
"""Measures known poses, added photos, localisation and the splat export.

DATA holds the public sets. The package tiepoint must be importable, as from build/python.
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import accuracy
import numpy as np
import pycolmap
import workloads
from scene_database import Array

import tiepoint as tp

CASTLE = "castle-P30"
NOISE_DEGREES = 1.0
NOISE_METRES = 0.05
NOISE_SEEDS = range(3)
ADDED_PHOTOS = 5
TIMED_RUNS = 5

Truth = dict[str, accuracy.Camera]


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def castle_with_truth(data: Path) -> tuple[Path, Truth]:
    photos = workloads.photos_of(data, CASTLE)
    return photos, accuracy.read_cameras(photos.parent / "cameras.txt")


def model_of(database: Path) -> tp.Model:
    with tp.Database(database) as opened:
        return opened.model()


def auc_of(model: tp.Model, truth: Truth) -> float:
    poses = zip(model.rotations.transpose(0, 2, 1), model.centres, strict=True)
    return accuracy.model_auc(dict(zip(model.names, poses, strict=True)), truth)


def degrees_of(rotation: Array) -> float:
    return float(np.degrees(pycolmap.Rotation3d(rotation).angle()))


def similarity_to_truth(model: tp.Model, truth: Truth) -> pycolmap.Sim3d:
    centres = np.array([truth[name].centre for name in model.names])
    similarity = pycolmap.estimate_sim3d(model.centres, centres)
    assert similarity is not None
    return similarity


def write_true_poses(truth: Truth, database: Path, out: Path, seed: int | None = None) -> Path:
    """Writes COLMAP's text model. With a seed, each pose has noise in a random direction."""
    random = np.random.default_rng(seed)

    def noise(length: float) -> Array:
        direction = random.normal(size=3)
        return np.asarray(direction / np.linalg.norm(direction) * length * (seed is not None))

    with pycolmap.Database.open(shutil.copy(database, out.with_suffix(".db"))) as opened:
        ids = {image.name: image.image_id for image in opened.read_all_images()}
    lines = []
    for name, (_, world_from_camera, centre) in truth.items():
        turn = pycolmap.Rotation3d(noise(np.radians(NOISE_DEGREES)))
        rotation = turn * pycolmap.Rotation3d(world_from_camera.T)
        translation = -rotation.matrix() @ (centre + noise(NOISE_METRES))
        numbers = " ".join(map(str, [*np.roll(rotation.quat, 1), *translation]))
        lines.append(f"{ids[name]} {numbers} 1 {name}\n\n")
    out.mkdir()
    (out / "images.txt").write_text("".join(lines))
    camera = workloads.SURVEYED_CAMERA.replace(",", " ")
    (out / "cameras.txt").write_text(f"1 PINHOLE 3072 2048 {camera}\n")
    (out / "points3D.txt").touch()
    return out


def known_poses(args: argparse.Namespace, work: Path) -> None:
    """Triangulates the castle from its true poses, beside COLMAP, and refines noisy ones."""
    photos, truth = castle_with_truth(args.data)
    plain = work / "plain.db"
    camera = {"camera_model": "PINHOLE", "camera_params": workloads.SURVEYED_CAMERA}
    tp.run(
        photos, plain, model=work / "plain", extractor=None, progress=None, tie_points=0, **camera
    )
    print(f"plain alignment, calibrated: auc={auc_of(model_of(plain), truth):.3f}")
    poses = write_true_poses(truth, plain, work / "true")
    summary = tp.run(photos, work / "held.db", poses=poses, model=work / "held")
    model = model_of(work / "held.db")
    moved = np.abs(model.centres - [truth[name].centre for name in model.names]).max()
    print(
        f"true poses: pairs={summary['done']['pairs_matched']} points={len(model.points)} "
        f"of_three_views={(np.bincount(model.observations.track) > 2).sum()} "
        f"error_px={model.errors_px.mean():.3f} moved_m={moved:.1e}"
    )
    own = work / "colmap.db"
    reader = pycolmap.ImageReaderOptions(**camera)
    pycolmap.extract_features(
        own, photos, camera_mode=pycolmap.CameraMode.SINGLE, reader_options=reader
    )
    pycolmap.match_exhaustive(own)
    for label, database in ("its own matches", own), ("all of Tiepoint's inliers", plain):
        given = write_true_poses(truth, database, work / f"for-{database.stem}")
        peer = pycolmap.triangulate_points(
            pycolmap.Reconstruction(given), given.with_suffix(".db"), photos, given
        )
        print(
            f"COLMAP's point_triangulator, on {label}: points={peer.num_points3D()} "
            f"error_px={peer.compute_mean_reprojection_error():.3f}"
        )
    for seed in NOISE_SEEDS:
        noisy = write_true_poses(truth, plain, work / f"noisy-{seed}", seed)
        tp.run(photos, work / "held.db", poses=noisy, refine_poses=True, model=work / "held")
        model = model_of(work / "held.db")
        errors = np.linalg.norm(model.centres - [truth[n].centre for n in model.names], axis=1)
        print(
            f"refined, seed {seed}: auc={auc_of(model, truth):.3f} median_m={np.median(errors):.3f}"
        )


def added_photos(args: argparse.Namespace, work: Path) -> None:
    """Adds five photos to the castle's model, in several ways."""
    photos, truth = castle_with_truth(args.data)
    names = sorted(truth)
    database = work / "castle.db"
    tp.run(photos, database)
    for label, added in {
        "every sixth": names[3::6],
        "the first": names[:ADDED_PHOTOS],
        "the middle": names[12 : 12 + ADDED_PHOTOS],
        "the last": names[-ADDED_PHOTOS:],
    }.items():
        tp.run(photos, database, image_list=[name for name in names if name not in added])
        tp.align(database, work / "castle", restart=True)
        before = model_of(database)
        tp.run(photos, database, reset="image_list", model=work / "castle")
        after = model_of(database)
        old = [after.names.index(name) for name in before.names]
        moved = np.linalg.norm(after.centres[old] - before.centres, axis=1).max()
        width = np.linalg.norm(before.centres[:, None] - before.centres, axis=2).max()
        auc = auc_of(after, truth)
        print(f"{label}: placed={len(after.names)} moved={moved / width:.3%} auc={auc:.3f}")


def time_of_adding(args: argparse.Namespace, work: Path) -> None:
    """Adds five photos to fox, beside a fresh run."""
    photos = workloads.photos_of(args.data, "fox")
    names = sorted(photo.name for photo in photos.iterdir())
    grown, fresh = work / "grown.db", work / "fresh.db"
    tp.run(photos, grown, image_list=names[:-ADDED_PHOTOS], model=work / "grown")
    adding = seconds_of(lambda: tp.run(photos, grown, reset="image_list", model=work / "grown"))
    whole = seconds_of(lambda: tp.run(photos, fresh, model=work / "fresh"))
    print(f"adding={adding:.1f}s fresh={whole:.1f}s placed={len(model_of(grown).names)}")


def localization(args: argparse.Namespace, work: Path) -> None:
    """Localises every fifth photo of the castle among the others, and other scenes' photos."""
    photos, truth = castle_with_truth(args.data)
    names = sorted(truth)
    database = work / "localize.db"
    tp.run(photos, database)
    for first in range(5):
        tp.run(photos, database, image_list=sorted(set(names) - set(names[first::5])))
        tp.align(database, work / "localize", restart=True)
        to_truth = similarity_to_truth(model_of(database), truth)
        localizer = tp.Localizer(database)
        errors = []
        for name in names[first::5]:
            found = localizer.localize(photos / name)
            assert found.qvec is not None and found.tvec is not None, (name, found.outcome)
            pose = pycolmap.Rigid3d(pycolmap.Rotation3d(np.roll(found.qvec, -1)), found.tvec)
            moved = to_truth.transform_camera_world(pose)
            turn = degrees_of(moved.rotation.matrix() @ truth[name].world_from_camera)
            offset = moved.inverse().translation - truth[name].centre
            errors.append((turn, float(np.linalg.norm(offset))))
        degrees, metres = np.max(errors, axis=0)
        print(f"from {names[first]}: largest errors {degrees:.3f} degrees, {metres:.3f} m")
    # The fountain stands in the castle's courtyard.
    others = [
        photo
        for folder in sorted(args.data.glob("*/images"))
        if folder.parent.name not in (CASTLE, "fountain-P11")
        for photo in sorted(folder.glob("*.jpg"))[:3]
    ]
    posed = [photo for photo in others if localizer.localize(photo).qvec is not None]
    print(f"other scenes: {len(posed)} of {len(others)} photos get a pose")


def splat_export(args: argparse.Namespace, work: Path) -> None:
    """Times the export beside COLMAP's image_undistorter, as whole processes."""
    for name in "fox", "brighton-beach", CASTLE:
        photos, database = workloads.photos_of(args.data, name), work / f"{name}.db"
        tp.run(photos, database, model=work / name)
        out = work / "out"
        paths = "--image_path", photos, "--input_path", work / name / "0", "--output_path", out
        commands = {
            "tiepoint": [args.tiepoint, "export", database, out, "--format=splat"],
            "colmap": [args.colmap, "image_undistorter", *paths],
        }
        seconds: dict[str, list[float]] = {label: [] for label in commands}
        for label, command in TIMED_RUNS * list(commands.items()):
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            seconds[label].append(time.perf_counter() - start)
            shutil.rmtree(out)
        ours, theirs = (statistics.median(seconds[label]) for label in commands)
        print(f"{name}: tiepoint={ours:.2f}s colmap={theirs:.2f}s ratio={theirs / ours:.1f}")


MEASUREMENTS = {
    "known": known_poses,
    "added": added_photos,
    "adding-time": time_of_adding,
    "localize": localization,
    "splat": splat_export,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=list(MEASUREMENTS))
    parser.add_argument("--tiepoint", default="build/tiepoint")
    parser.add_argument("--colmap", default="colmap", help="the program to compare the export with")
    args = parser.parse_args()
    pycolmap.logging.minloglevel = pycolmap.logging.ERROR
    with tempfile.TemporaryDirectory() as work:
        for name in args.only:
            MEASUREMENTS[name](args, Path(work))


if __name__ == "__main__":
    main()
