#!/usr/bin/env python3
"""Measures the models of spherical photos: a real set, and a rendered walk as photos and as a clip.

docs/360.md defines the figures.
"""

import argparse
import re
import subprocess
from pathlib import Path

import accuracy
import numpy as np
import pycolmap
from model_poses import read_poses
from scene_database import SceneDatabase

PARTS = ("flat", "photos", "clip")
PHOTOS_OF_WALK = 12
FRAMES_OF_CLIP = 60
# A match crosses the seam if its keypoints lie within this share of the width on its two sides.
SHARE_OF_WIDTH_AT_SEAM = 1 / 8
# Version 1 of Google's spherical video metadata is this box, in the track's own.
SPHERICAL_BOX = bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + (
    b'<rdf:SphericalVideo xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
    b'xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/">'
    b"<GSpherical:Spherical>true</GSpherical:Spherical>"
    b"<GSpherical:Stitched>true</GSpherical:Stitched>"
    b"<GSpherical:StitchingSoftware>tiepoint-render</GSpherical:StitchingSoftware>"
    b"<GSpherical:ProjectionType>equirectangular</GSpherical:ProjectionType>"
    b"</rdf:SphericalVideo>"
)


def call(*words: object) -> None:
    subprocess.run([*map(str, words)], check=True, stdout=subprocess.DEVNULL)


def with_spherical_metadata(mp4: bytes) -> bytes:
    """Tags an MP4 file, whose index must come last, as spherical."""
    data = bytearray(mp4)
    # The movie's box follows the pixels, so it can grow without moving them.
    movie = data.rindex(b"moov") - 4
    track = data.index(b"trak", movie) - 4
    box = (len(SPHERICAL_BOX) + 8).to_bytes(4, "big") + b"uuid" + SPHERICAL_BOX
    sizes = {start: int.from_bytes(data[start : start + 4], "big") for start in (movie, track)}
    for start, size in sizes.items():
        data[start : start + 4] = (size + len(box)).to_bytes(4, "big")
    data[track + sizes[track] : track + sizes[track]] = box
    return bytes(data)


def encode_spherical_clip(frames: Path, clip: Path) -> None:
    """Encodes a folder's JPEG files at 10 frames a second, and tags the clip as spherical."""
    source = "-framerate", 10, "-pattern_type", "glob", "-i", frames / "*.jpg"
    call("ffmpeg", "-v", "error", "-y", *source, "-crf", 18, "-pix_fmt", "yuv420p", clip)
    clip.write_bytes(with_spherical_metadata(clip.read_bytes()))


def model_auc(piece: Path, database: Path, truth_file: Path) -> float:
    """Scores all the database's images, each by the rendered shot of the number in its name."""
    shots = list(accuracy.read_cameras(truth_file).values())
    names = SceneDatabase(database).names.values()
    truth = {name: shots[int(re.findall(r"\d+", name)[-1])] for name in names}
    poses = {name: (turn.T, centre) for name, turn, centre in zip(*read_poses(piece), strict=True)}
    return accuracy.model_auc(poses, truth)


def shares_of_inliers(database: Path, width: int) -> tuple[float, float]:
    """Returns the shares of the inliers that cross the seam, and that lie behind both cameras."""
    pairs = SceneDatabase(database).verified()
    columns = np.concatenate([np.column_stack([a[:, 0], b[:, 0]]) for _, _, a, b, *_ in pairs])
    left, right = np.sort(columns / width).T
    across = (left < SHARE_OF_WIDTH_AT_SEAM) & (right > 1 - SHARE_OF_WIDTH_AT_SEAM)
    behind = (np.abs(columns / width - 0.5) > 0.25).all(1)
    return float(across.mean()), float(behind.mean())


def describe(model: pycolmap.Reconstruction) -> str:
    model.update_point_3d_errors()
    return (
        f"{model.num_reg_images()} images, {model.num_points3D()} points, "
        f"{model.compute_mean_reprojection_error():.2f} px"
    )


def measure_flat(photos: Path, work: Path, program: Path) -> str:
    database = work / "flat.db"
    figures = []
    for name, words in ("default", "--reset=tie-points"), ("all", "--tie-points=0"):
        call(program, "run", photos, database, "--model", work / "flat", "--quiet", words)
        options = pycolmap.IncrementalPipelineOptions(extract_colors=False, random_seed=0)
        models = pycolmap.incremental_mapping(database, photos, work / f"flat-{name}", options)
        largest = max(models.values(), key=pycolmap.Reconstruction.num_reg_images)
        figures.append(f"mapper on {name} tie points: {describe(largest)}")
    return "; ".join([f"align: {describe(pycolmap.Reconstruction(work / 'flat/0'))}", *figures])


def measure_walk(part: str, work: Path, program: Path, width: int) -> str:
    folder, count = work / part, FRAMES_OF_CLIP if part == "clip" else PHOTOS_OF_WALK
    source, database = folder / "images", folder / "scene.db"
    if not source.exists():
        size = f"--images={count}", f"--width={width}"
        call(program.with_name("tiepoint-render"), folder, "--scene=spherical", *size)
    if part == "clip":
        source = folder / "walk.mp4"
        encode_spherical_clip(folder / "images", source)
    call(program, "run", source, database, "--model", folder / "sparse", "--quiet")
    call(program, "export", database, folder / "splat", "--format=splat", "--force", "--quiet")
    across, behind = shares_of_inliers(database, width)
    return (
        f"model_auc5={model_auc(folder / 'sparse/0', database, folder / 'cameras.txt'):.3f} "
        f"across_seam={across:.1%} behind={behind:.1%}; "
        f"align: {describe(pycolmap.Reconstruction(folder / 'sparse/0'))}; "
        f"splat: {describe(pycolmap.Reconstruction(folder / 'splat/sparse/0'))}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public sets")
    parser.add_argument("work", type=Path, help="where the photos and databases stay")
    parser.add_argument("--program", type=Path, default="build/tiepoint")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--width", type=int, default=2048, help="of the rendered walk")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    pycolmap.logging.minloglevel = 2
    for part in args.only:
        if part == "flat":
            figures = measure_flat(args.data / "sphere-flat/images", args.work, args.program)
        else:
            figures = measure_walk(part, args.work, args.program, args.width)
        print(f"{part}: {figures}", flush=True)


if __name__ == "__main__":
    main()
