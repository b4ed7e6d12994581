"""Gathers the licences of all that the wheel holds of other projects, in a folder for each.

A file named `source` gives the exact package, so that its source code can be found.
"""

import argparse
import json
import shutil
from importlib.metadata import files
from pathlib import Path

# The packages of conda-forge whose code is in the wheel. SQLite is in the public domain.
CONDA_PACKAGES = [
    "ceres-solver",
    "cuda-cccl_linux-64",
    "cuda-cudart-static_linux-64",
    "cuda-nvtx-dev",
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
    records_by_name = {record["name"]: record for record in records}
    for name in CONDA_PACKAGES:
        record = records_by_name[name]
        shutil.copytree(
            Path(record["extracted_package_dir"], "info/licenses"), arguments.out / name
        )
        source = f"conda-forge's {name} {record['version']}, build {record['build']}\n"
        (arguments.out / name / "source").write_text(source)
    shutil.copy(
        arguments.tools / "share/doc/libjpeg-turbo/README.ijg", arguments.out / "libjpeg-turbo"
    )
    # These are the terms of libstdc++ and libgomp.
    shutil.copytree(arguments.tools / "share/licenses/gcc-libs", arguments.out / "gcc")
    for name in "GPL-3", "LGPL-3":
        shutil.copy(Path("/usr/share/common-licenses") / name, arguments.out)
    (licence,) = (file for file in files("nanobind") or [] if file.match("licenses/LICENSE"))
    (arguments.out / "nanobind").mkdir()
    shutil.copy(licence.locate(), arguments.out / "nanobind")


if __name__ == "__main__":
    main()
