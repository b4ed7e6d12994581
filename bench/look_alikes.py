#!/usr/bin/env python3
"""Reconstructs scenes with look-alikes, and counts the models that come out unfolded.

Each scene runs with its photos in capture order, and again with their names shuffled and their
times removed. A model is unfolded if it has all the photos, each near its true place.
"""

import argparse
import json
import multiprocessing
import random
import shutil
import statistics
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import NamedTuple

import accuracy
import numpy as np
import photos_to_model
from model_poses import read_poses
from PIL import ExifTags, Image

PUBLIC_SETS = ("books", "street")
RENDERED_SCENES = ("houses", "tower", "two-rooms", "bare-houses", "bare-tower")
MAPPERS = ("align", *photos_to_model.COLMAP_MAPPERS)
# The true cameras of the public sets have no unit, and these errors take theirs for a metre.
MAX_MEDIAN_ERROR_M = 0.4
MAX_ERROR_M = 1.0
TIME_TAGS = (ExifTags.Base.DateTimeOriginal, ExifTags.Base.DateTimeDigitized)


class Case(NamedTuple):
    scene: str
    is_shuffled: bool
    seed: int


class Outcome(NamedTuple):
    """The verdict's outlook, and each mapper's median error if its model is unfolded."""

    seed: int
    outlook: str
    errors_m: dict[str, float | None]


def copy_photos(source: Path, out: Path, case: Case) -> dict[str, accuracy.Camera]:
    """Returns the true cameras by the copies' names."""
    truth = accuracy.read_cameras(source / "cameras.txt")
    names = random.Random(case.seed).sample(list(truth), len(truth)) if case.is_shuffled else truth
    out.mkdir()
    for name, new_name in zip(truth, names, strict=True):
        if not case.is_shuffled:
            shutil.copy(source / "images" / name, out)
            continue
        with Image.open(source / "images" / name) as photo:
            exif = photo.getexif()
            exif.pop(ExifTags.Base.DateTime, None)
            for tag in TIME_TAGS:
                exif.get_ifd(ExifTags.IFD.Exif).pop(tag, None)
            photo.save(out / new_name, exif=exif, quality="keep")
    return dict(zip(names, truth.values(), strict=True))


def error_if_unfolded(model: Path, truth: dict[str, accuracy.Camera]) -> float | None:
    """Returns the median error of the centres after the best similarity."""
    names, _, found = read_poses(model)
    if len(names) < len(truth):
        return None
    expected = np.array([truth[name].centre for name in names])
    found, expected = found - found.mean(0), expected - expected.mean(0)
    u, values, vt = np.linalg.svd(found.T @ expected)
    errors = np.linalg.norm(found @ u @ vt * values.sum() / (found**2).sum() - expected, axis=1)
    median = float(np.median(errors))
    return median if median < MAX_MEDIAN_ERROR_M and errors.max() < MAX_ERROR_M else None


def run_case(case: Case, args: argparse.Namespace) -> Outcome:
    def run(program: str, *words: object) -> bytes:
        return subprocess.check_output([args.build / program, *map(str, words)])

    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
        source, photos = args.data / case.scene, Path(scratch, "photos")
        if case.scene in RENDERED_SCENES:
            source = Path(scratch, "rendered")
            size = ["--images=40", f"--width={args.width}", f"--seed={case.seed}"]
            run("tiepoint-render", source, f"--scene={case.scene}", *size)
        truth = copy_photos(source, photos, case)
        options = [f"--threads={args.threads}", "--quiet"]
        camera = []
        if case.scene in RENDERED_SCENES and not args.guess_cameras:
            values = next(iter(truth.values())).intrinsics[[0, 1, 0, 1], [0, 1, 2, 2]]
            camera = ["--camera-model=PINHOLE", f"--camera-params={','.join(map(str, values))}"]
        database = Path(scratch, "scene.db")
        run(
            "tiepoint",
            "run",
            photos,
            database,
            "--model",
            Path(scratch, "align"),
            *camera,
            *options,
        )
        verdict = json.loads(run("tiepoint", "report", database, "--json", *options))
        errors: dict[str, float | None] = {}
        for mapper in args.mappers:
            if mapper != "align":
                Path(scratch, mapper).mkdir()
                copy = Path(shutil.copy(database, Path(scratch, mapper)))
                settings = {"num_threads": args.threads, "random_seed": case.seed}
                photos_to_model.reconstruct(mapper, copy, photos, settings)
            model = Path(scratch, mapper, "0")
            errors[mapper] = error_if_unfolded(model, truth) if model.exists() else None
        if args.keep_failures and None in errors.values():
            names = "shuffled" if case.is_shuffled else "in-order"
            shutil.copytree(scratch, args.keep_failures / f"{case.scene}-{names}-{case.seed}")
    return Outcome(case.seed, verdict["outlook"], errors)


def print_row(scene: str, is_shuffled: bool, outcomes: list[Outcome]) -> None:
    cells = [scene, "shuffled" if is_shuffled else "in order"]
    for mapper in outcomes[0].errors_m:
        errors = [error for one in outcomes if (error := one.errors_m[mapper]) is not None]
        median = f", {1000 * statistics.median(errors):.0f} mm" if errors else ""
        failed = [str(one.seed) for one in outcomes if one.errors_m[mapper] is None]
        seeds = f" (not {', '.join(failed)})" if errors and failed else ""
        cells.append(f"{len(errors)} of {len(outcomes)}{seeds}{median}")
    green = [one for one in outcomes if one.outlook == "good"]
    cells += [str(len(green)), str(sum(one.errors_m.get("align") is None for one in green))]
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    scenes = (*PUBLIC_SETS, *RENDERED_SCENES)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public sets")
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--scenes", nargs="+", choices=scenes, default=scenes)
    parser.add_argument("--mappers", nargs="+", choices=MAPPERS, default=MAPPERS)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(10))
    parser.add_argument("--width", type=int, default=400, help="of the rendered photos")
    parser.add_argument("--guess-cameras", action="store_true", help="give no rendered camera")
    parser.add_argument("--threads", type=int, default=2, help="of each case")
    parser.add_argument("--jobs", type=int, default=1, help="how many cases run at once")
    parser.add_argument("--scratch", type=Path, default=".", help="where the databases go")
    parser.add_argument("--keep-failures", type=Path, help="where to copy the cases that fail")
    args = parser.parse_args()
    # COLMAP's threads would not survive a fork.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(args.jobs, context, photos_to_model.quieten_colmap) as pool:
        rows = {
            (scene, is_shuffled): [
                pool.submit(run_case, Case(scene, is_shuffled, seed), args) for seed in args.seeds
            ]
            for scene, is_shuffled in product(args.scenes, (False, True))
        }
        print("| Scene | Names |", " | ".join(args.mappers), "| Green | Green but folded |")
        print("|---" * (len(args.mappers) + 4) + "|")
        for (scene, is_shuffled), futures in rows.items():
            print_row(scene, is_shuffled, [future.result() for future in futures])


if __name__ == "__main__":
    main()
