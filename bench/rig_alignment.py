#!/usr/bin/env python3
"""Aligns the rendered rig, whose three cameras share nothing, with less and less of it given."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import accuracy
import numpy as np
from model_poses import pose_errors, read_poses, rotation_of
from rendered_alignment import MAX_FEATURES

# These are the keys that each row leaves out of the true rig file.
POSES = ("cam_from_rig_rotation", "cam_from_rig_translation")
OMISSIONS = {"Intrinsics and poses": (), "Intrinsics": POSES, "Nothing": (*POSES, "camera_params")}


class Outcome(NamedTuple):
    """The share of the photos in the largest piece, and that piece's errors."""

    share_placed: float
    mount_error_degrees: float
    centre_error: float
    scale_error: float


def write_rig_without(keys: tuple[str, ...], source: Path, target: Path) -> Path:
    (rig,) = json.loads(source.read_text())
    cameras = [{key: one[key] for key in one if key not in keys} for one in rig["cameras"]]
    target.write_text(json.dumps([{"cameras": cameras}]))
    return target


def align_rig(omitted: tuple[str, ...], build: Path, folder: Path) -> Outcome:
    """Aligns the rig that is rendered in `folder`."""
    rig = write_rig_without(omitted, folder / "rig.json", folder / "given.json")
    database, model, program = folder / "scene.db", folder / "sparse", build / "tiepoint"
    run = [program, "run", folder / "images", database, f"--rig={rig}", "--quiet"]
    subprocess.run([*map(str, run), f"--max-features={MAX_FEATURES}"], check=True)
    align = [program, "align", database, model, "--restart", "--json"]
    summary = json.loads(subprocess.check_output([*map(str, align)]))
    true_mounts = json.loads((folder / "rig.json").read_text())[0]["cameras"][1:]
    rigs = summary["model"]["pieces"][0]["rigs"]
    found_mounts = rigs[0]["cameras"][1:] if rigs else []
    turns = [
        rotation_of(found["qvec"][0], np.array(found["qvec"][1:]))
        @ rotation_of(true[POSES[0]][0], np.array(true[POSES[0]][1:])).T
        for found, true in zip(found_mounts, true_mounts, strict=False)
    ]
    cosine = min(((np.trace(turn) - 1) / 2 for turn in turns), default=-1)
    truth = accuracy.read_cameras(folder / "cameras.txt")
    names, _, centres = read_poses(model / "0")
    true_centres = np.array([truth[name].centre for name in names])
    return Outcome(
        len(names) / len(truth),
        float(np.degrees(np.arccos(min(1, cosine)))),
        pose_errors(model / "0", truth)[0],
        float(abs(np.sqrt(centres.var(0).sum() / true_centres.var(0).sum()) - 1)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--frames", type=int, default=12)
    parser.add_argument("--build", type=Path, default="build")
    args = parser.parse_args()
    outcomes: dict[str, list[Outcome]] = {given: [] for given in OMISSIONS}
    for seed in range(args.seeds):
        with tempfile.TemporaryDirectory() as folder:
            size = [f"--images={3 * args.frames}", "--width=640", f"--seed={seed}"]
            render = [str(args.build / "tiepoint-render"), folder, "--scene=rig", *size]
            subprocess.run(render, check=True)
            for given, omitted in OMISSIONS.items():
                outcomes[given].append(align_rig(omitted, args.build, Path(folder)))
    print("| Given | In one piece | Rotations in the rig | Centres | Scale |")
    print("|---|---|---|---|---|")
    for given, runs in outcomes.items():
        worst = Outcome(*np.max(runs, 0))
        whole = sum(one.share_placed == 1 for one in runs)
        scale = "arbitrary" if OMISSIONS[given] else f"{worst.scale_error:.2%}"
        print(
            f"| {given} | {whole} of {len(runs)} | {worst.mount_error_degrees:.3f}°",
            f"| {worst.centre_error:.3%} | {scale} |",
        )


if __name__ == "__main__":
    main()
