#!/usr/bin/env python3
"""Times ALIKED on a folder of photos, and compares quantised matches with float ones.

Each photo is matched with the next. The database stays, so that `tiepoint match` and
bench/accuracy.py can go on from it. docs/learned-features.md defines the figures.
"""

import argparse
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tiepoint
from tiepoint.learned import Aliked

MAX_FEATURES = 4096


class RecordingExtractor:
    """Runs ALIKED, and keeps each photo's time and float descriptors."""

    def __init__(self, aliked: Aliked) -> None:
        self.aliked = aliked
        self.identity = aliked.identity
        self.seconds: list[float] = []
        self.descriptors: list[NDArray[np.float64]] = []

    def __call__(self, image: NDArray[np.uint8]) -> tuple[Any, Any]:
        start = time.perf_counter()
        keypoints, descriptors = self.aliked(image)
        self.descriptors.append(descriptors[:MAX_FEATURES].cpu().double().numpy())
        self.seconds.append(time.perf_counter() - start)
        return keypoints, descriptors


def float_partners(first: NDArray[Any], second: NDArray[Any], ratio: float) -> NDArray[Any]:
    """Returns the match of each first descriptor, or -1, by the matcher's rules in doubles."""

    def nearest(cosines: NDArray[Any]) -> NDArray[Any]:
        runner_up, best = np.arccos(np.partition(cosines, -2, 1)[:, -2:].clip(0, 1)).T
        return np.where(best < ratio * runner_up, cosines.argmax(1), -1)

    cosines = first @ second.T
    forward, reverse = nearest(cosines), nearest(cosines.T)
    return np.where(reverse[forward] == np.arange(len(first)), forward, -1)


def quantised_partners(first: NDArray[Any], second: NDArray[Any], ratio: float) -> NDArray[Any]:
    first_features, second_features = (
        tiepoint.Features(np.zeros((len(rows), 2), np.float32), rows) for rows in (first, second)
    )
    matches = tiepoint.FeatureMatcher(ratio=ratio, max_distance=1.6).match(
        first_features, second_features
    )
    partners = np.full(len(first), -1)
    partners[matches[:, 0]] = matches[:, 1]
    return partners


def print_agreement(pairs: list[tuple[NDArray[Any], NDArray[Any]]], ratio: float) -> None:
    exact = np.concatenate([float_partners(*pair, ratio) for pair in pairs])
    quantised = np.concatenate([quantised_partners(*pair, ratio) for pair in pairs])
    same = exact == quantised
    print(
        f"ratio {ratio}: {same.mean():.2%} of {len(same)} features get the same match or none; "
        f"{same[exact >= 0].mean():.2%} of {(exact >= 0).sum()} float matches are found, and "
        f"{same[quantised >= 0].mean():.2%} of the quantised matches are float ones"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("database", type=Path, help="a new file")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--device", help="PyTorch's")
    arguments = parser.parse_args()
    if arguments.database.exists():
        parser.error(f"{arguments.database} exists, so its photos might not be extracted")
    extractor = RecordingExtractor(Aliked(arguments.weights, device=arguments.device))
    # With one thread the photos reach the extractor in the order of their names.
    tiepoint.extract(arguments.images, arguments.database, extractor=extractor, threads=1)
    print(f"{len(extractor.seconds)} photos, {np.median(extractor.seconds):.3f} s each")
    ratio = float(tiepoint.info(arguments.database)["options"]["ratio"])
    print_agreement(list(pairwise(extractor.descriptors)), ratio)


if __name__ == "__main__":
    main()
