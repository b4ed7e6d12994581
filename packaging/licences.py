"""Gathers the licences of all that the wheel holds of other projects, in a folder for each."""

import argparse
import json
import shutil
from importlib.metadata import distribution
from pathlib import Path

# The packages of conda-forge whose code is in the wheel. SQLite is in the public domain.
CONDA_PACKAGES = [
    "ceres-solver",
    "cuda-cccl_linux-64",
    "cuda-cudart-static_linux-64",
    "eigen",
    "libboost-headers",
    "libdav1d7",
    "libdeflate",
    "libexif",
    "libexpat",
    "libjpeg-turbo",
    "liblzma",
    "libpng",
    "libutf8proc",
    "libwebp-base",
    "nanoflann",
    "nlohmann_json",
    "opencl-headers",
    "xxhash",
    "zstd",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the conda environment")
    parser.add_argument("libraries", type=Path, help="the prefix of packaging/libraries")
    parser.add_argument("out", type=Path, help="the folder to make")
    arguments = parser.parse_args()

    shutil.copytree(arguments.libraries / "licences", arguments.out)
    records = [json.loads(file.read_bytes()) for file in arguments.tools.glob("conda-meta/*.json")]
    unpacked = {record["name"]: Path(record["extracted_package_dir"]) for record in records}
    for name in CONDA_PACKAGES:
        shutil.copytree(unpacked[name] / "info/licenses", arguments.out / name)
    # These are the terms of libstdc++ and libgomp.
    shutil.copytree(arguments.tools / "share/licenses/gcc-libs", arguments.out / "gcc")
    for name in "GPL-3", "LGPL-3":
        shutil.copy(Path("/usr/share/common-licenses") / name, arguments.out)
    nanobind = str(distribution("nanobind").read_text("licenses/LICENSE"))
    (arguments.out / "nanobind").mkdir()
    (arguments.out / "nanobind/LICENSE").write_text(nanobind)


if __name__ == "__main__":
    main()
