#!/usr/bin/env python3
"""Times photos to a sparse model, for each front end and each mapper.

DATA holds the public sets. The front ends run one at a time with all cores, on all pairs, and on
the GPU if they can: COLMAP needs the package pycolmap-cuda12 for that. The mappers then run side by
side. Each row of the table has the medians of its seeds.
"""

import argparse
import multiprocessing
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import accuracy
import pycolmap
import workloads

COLMAP = "colmap"
COLMAP_MAPPERS = ("incremental", "global")
HEADER = """\
| Set | Mapper | Front end | Its time | Mapper's time | Of the first | Registered | Points | Error | AUC |
|---|---|---|---|---|---|---|---|---|---|"""  # noqa: E501


class Scene(NamedTuple):
    """One of the public sets, and what the front ends are told of its cameras."""

    folder: str
    # These are the parameters of a PINHOLE camera, if they are given.
    camera: str | None = None
    has_one_camera: bool = True


SCENES = {
    "seneca": Scene("seneca"),
    "castle": Scene("castle-P30"),
    "fox": Scene("fox"),
    "fountain": Scene("fountain-P11"),
    "reichstag": Scene("reichstag", has_one_camera=False),
    "pipes": Scene("pipes"),
    "pipes-calibrated": Scene("pipes", "686.05,686.51,623.84,411.95"),
    "buddha": Scene("buddha"),
    "buddha-calibrated": Scene("buddha", "1088.24,1088.24,800.74,453.07"),
    "dino-calibrated": Scene("dino", "3310.4,3325.5,317.23,201.05"),
    "turntable": Scene("turntable"),
    "books": Scene("books"),
    "street": Scene("street"),
    "brighton-beach": Scene("brighton-beach"),
    "new-tsukuba": Scene("new-tsukuba"),
}


class Model(NamedTuple):
    """A mapper's time, and the figures of its largest model."""

    seconds: float
    registered: float = 0
    points: float = 0
    error_px: float = 0
    auc: float = 0


def run_front_end(front_end: str, scene: Scene, photos: Path, database: Path) -> float:
    """Makes the database, and returns the seconds that it took."""
    start = time.perf_counter()
    if front_end == COLMAP:
        mode = pycolmap.CameraMode.SINGLE if scene.has_one_camera else pycolmap.CameraMode.PER_IMAGE
        given = {"camera_model": "PINHOLE", "camera_params": scene.camera} if scene.camera else {}
        pycolmap.extract_features(database, photos, camera_mode=mode, reader_options=given)
        pycolmap.match_exhaustive(database)
    else:
        program, *options = shlex.split(front_end)
        options += ["--quiet", "--pairs=exhaustive"]
        options += ["--cameras=single" if scene.has_one_camera else "--cameras=image"]
        if scene.camera:
            options += ["--camera-model=PINHOLE", f"--camera-params={scene.camera}"]
        subprocess.run([program, "run", photos, database, *options], check=True)
    return time.perf_counter() - start


def reconstruct(mapper: str, database: Path, photos: Path, options: dict[str, Any]) -> Any:
    """Returns the models of a mapper of COLMAP, or None from a program that writes its own.

    The global mapper wants focal lengths, so it may calibrate first.
    """
    out = database.parent
    if mapper not in COLMAP_MAPPERS:
        threads = f"--threads={options['num_threads']}"
        words = [database, out, "--images", photos, "--quiet", threads]
        subprocess.run([*shlex.split(mapper), *map(str, words)], check=True)
        return None
    if mapper == "incremental":
        options = options | {"extract_colors": False}
        return pycolmap.incremental_mapping(database, photos, out, options).values()
    with pycolmap.Database.open(database) as db:
        is_calibrated = all(camera.has_prior_focal_length for camera in db.read_all_cameras())
    if not is_calibrated:
        pycolmap.calibrate_view_graph(database)
    return pycolmap.global_mapping(database, photos, out, options).values()


def run_mapper(mapper: str, database: Path, photos: Path, threads: int, seed: int) -> Model:
    """Reconstructs a copy of the database, and scores the poses if the set has true ones."""
    with tempfile.TemporaryDirectory(dir=database.parent) as scratch:
        copy = Path(shutil.copy(database, scratch))
        start = time.perf_counter()
        models = reconstruct(mapper, copy, photos, {"num_threads": threads, "random_seed": seed})
        seconds = time.perf_counter() - start
        if models is None:
            models = [pycolmap.Reconstruction(Path(scratch, "0"))]
    if not models:
        return Model(seconds)
    model = max(models, key=lambda one: one.num_reg_images())
    truth = photos.with_name("cameras.txt")
    poses = {
        image.name: (image.cam_from_world().rotation.matrix().T, image.projection_center())
        for image in model.images.values()
        if image.has_pose
    }
    auc = accuracy.model_auc(poses, accuracy.read_cameras(truth)) if truth.exists() else 0
    error = model.compute_mean_reprojection_error()
    return Model(seconds, model.num_reg_images(), model.num_points3D(), error, auc)


def quieten_colmap() -> None:
    pycolmap.logging.minloglevel = 2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SCENES, default=["seneca", "castle", "fox"])
    parser.add_argument(
        "--front-ends",
        nargs="+",
        default=[COLMAP, "build/tiepoint", "build/tiepoint --tie-points=1000"],
        help=f'"{COLMAP}", or Tiepoint\'s program with any options; the first is the reference',
    )
    parser.add_argument(
        "--mappers",
        nargs="+",
        default=COLMAP_MAPPERS,
        help='"incremental", "global", or a command such as "build/tiepoint align"',
    )
    parser.add_argument("--threads", type=int, default=4, help="of each mapper")
    parser.add_argument("--jobs", type=int, default=4, help="how many mappers run at once")
    parser.add_argument("--seeds", type=int, default=1, help="how often each mapper runs")
    parser.add_argument("--scratch", type=Path, default=".", help="where the databases go")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    quieten_colmap()
    # COLMAP's threads and its CUDA context would not survive a fork.
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory(dir=args.scratch) as scratch,
        ProcessPoolExecutor(args.jobs, context, quieten_colmap) as pool,
    ):
        photos = {name: workloads.photos_of(args.data, SCENES[name].folder) for name in args.sets}
        databases, seconds = {}, {}
        for index, (name, front_end) in enumerate(product(args.sets, args.front_ends)):
            database = databases[name, front_end] = Path(scratch, f"{index}.db")
            seconds[name, front_end] = run_front_end(
                front_end, SCENES[name], photos[name], database
            )
        runs = {
            (name, mapper, front_end): [
                pool.submit(
                    run_mapper, mapper, databases[name, front_end], photos[name], args.threads, seed
                )
                for seed in range(args.seeds)
            ]
            for name, mapper, front_end in product(args.sets, args.mappers, args.front_ends)
        }
        print(HEADER)
        references: dict[tuple[str, str], float] = {}
        for (name, mapper, front_end), futures in runs.items():
            model = Model(
                *map(statistics.median, zip(*(run.result() for run in futures), strict=True))
            )
            total = seconds[name, front_end] + model.seconds
            share = total / references.setdefault((name, mapper), total)
            print(
                f"| {name} | {mapper} | {front_end} | {seconds[name, front_end]:.1f} s",
                f"| {model.seconds:.1f} s | {share:.0%}",
                f"| {model.registered:.0f} | {model.points:,.0f} | {model.error_px:.3f} px",
                f"| {model.auc:.3f} |" if model.auc else "| |",
                flush=True,
            )


if __name__ == "__main__":
    main()
