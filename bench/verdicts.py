#!/usr/bin/env python3
"""Counts how often the report's verdict is green on a right model, and on a wrong one.

DATA holds the public sets. The package tiepoint must be importable, as from build/python.
"""

import argparse
import logging
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import accuracy
import numpy as np
import workloads

import tiepoint as tp

SMALL_SETS = ("pipes", "buddha", "dino", "reichstag")
SETS = ("fountain-P11", "castle-P30", *SMALL_SETS, "books", "street")
SHARES_OF_PHOTOS = (1 / 4, 1 / 3, 1 / 2, 2 / 3)
FEATURE_LIMITS = (150, 300, 600)
# A model is right if no relative rotation is further off than this, and no centre further than this
# share of the diagonal of the true centres' bounding box.
MAX_ROTATION_DEGREES = 5.0
MAX_CENTRE_SHARE = 0.05


def errors_of(model: tp.Model, truth: dict[str, accuracy.Camera]) -> tuple[float, float]:
    """Returns the largest error of a relative rotation, and of a centre after a similarity."""
    true_from_model = np.array([truth[name].world_from_camera for name in model.names])
    true_from_model = true_from_model @ model.rotations
    cosine = (np.einsum("aij,bij->ab", true_from_model, true_from_model).min() - 1) / 2
    u, _, vt = np.linalg.svd(true_from_model.sum(axis=0))
    found = (model.centres - model.centres.mean(axis=0)) @ (u @ vt).T
    true = np.array([truth[name].centre for name in model.names])
    true -= true.mean(axis=0)
    found *= (found * true).sum() / (found * found).sum()
    share = np.linalg.norm(found - true, axis=1).max() / np.linalg.norm(np.ptp(true, axis=0))
    return float(np.degrees(np.arccos(np.clip(cosine, -1, 1)))), float(share)


def copies_of(name: str, args: argparse.Namespace, scratch: Path) -> Iterator[tuple[str, Path]]:
    """Yields the whole set's database and then each thinned one, with a label."""
    photos = workloads.photos_of(args.data, name)
    whole, copy = scratch / "whole.db", scratch / "copy.db"
    if args.databases:
        shutil.copy(args.databases / f"{name}.db", whole)
    tp.run(photos, whole, threads=args.threads)
    yield "whole", whole
    names = sorted(photo.name for photo in photos.iterdir())
    for seed in args.seeds:
        generator = random.Random(seed)
        for share in SHARES_OF_PHOTOS:
            chosen = generator.sample(names, round(share * len(names)))
            tp.run(photos, shutil.copy(whole, copy), image_list=chosen, threads=args.threads)
            yield f"{len(chosen)} photos, seed {seed}", copy
    for limit in FEATURE_LIMITS if name in SMALL_SETS else ():
        copy.unlink()
        tp.run(photos, copy, max_features=limit, threads=args.threads)
        yield f"{limit} features", copy


def judge(database: Path, truth: dict[str, accuracy.Camera], threads: int) -> tuple[str, str]:
    """Returns the database's column of the table, and a line that describes it."""
    with tempfile.TemporaryDirectory() as model_folder:
        try:
            tp.align(database, model_folder, restart=True, threads=threads)
        except tp.Error as error:
            if "no photo can be placed" not in str(error):
                raise
            return "no model", "no photo can be placed"
    verdict = tp.report(database, threads=threads)
    with tp.Database(database) as opened:
        degrees, share = errors_of(opened.model(), truth)
    is_right = degrees <= MAX_ROTATION_DEGREES and share <= MAX_CENTRE_SHARE
    colour = "green" if verdict["outlook"] == "good" else "not green"
    column = f"{'right' if is_right else 'wrong'}, {colour}"
    return column, f"{degrees:.1f} degrees, {share:.1%}. {verdict['headline']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[21, 22, 23])
    parser.add_argument("--databases", type=Path, help="a folder with SET.db, to start from copies")
    parser.add_argument("--threads", type=int, default=0)
    args = parser.parse_args()
    logging.getLogger("tiepoint").setLevel(logging.ERROR)
    counts: dict[str, Counter[str]] = {name: Counter() for name in args.sets}
    for name in args.sets:
        truth = accuracy.read_cameras(args.data / name / "cameras.txt")
        with tempfile.TemporaryDirectory() as scratch:
            for label, database in copies_of(name, args, Path(scratch)):
                column, description = judge(database, truth, args.threads)
                counts[name][column] += 1
                print(f"{name}, {label}: {column}: {description}", flush=True)
    for name, columns in counts.items():
        print(name, dict(sorted(columns.items())))


if __name__ == "__main__":
    main()
