"""What CMake makes of a machine's GPU, driver and CUDA Toolkit. The GPU is a mock."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

CUDA_CMAKE = Path(__file__).parents[2] / "cmake/Cuda.cmake"
PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(Choice CXX)
set(TIEPOINT_CUDA ON)
# Enabling the language takes many seconds, and decides nothing.
macro(enable_language)
endmacro()
include({CUDA_CMAKE})
message(STATUS "chose [${{CMAKE_CUDA_ARCHITECTURES}}] ${{TIEPOINT_HAS_CUDA}}")
"""


@pytest.fixture(scope="module")
def toolkit():
    """The major version of the installed toolkit."""
    if not shutil.which("nvcc"):
        pytest.skip("there is no CUDA Toolkit")
    said = subprocess.run(["nvcc", "--version"], capture_output=True, text=True).stdout
    return int(re.search(r"release (\d+)", said)[1])


@pytest.fixture
def configure(toolkit, tmp_path):
    """Configures for a card, and returns all that CMake said, on one line."""
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)

    def run(capability, driver="999.1", status=0, **variables):
        smi = tmp_path / "nvidia-smi"
        smi.write_text(f"#!/bin/sh\ncase $1 in *cap) echo {capability};; *) echo {driver};; esac\n")
        smi.chmod(0o755)
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", **variables}
        words = ["cmake", "-S", tmp_path, "-B", tmp_path / "out", "-GNinja"]
        done = subprocess.run(words, capture_output=True, text=True, env=env)
        assert done.returncode == status, done.stderr
        return " ".join((done.stdout + done.stderr).split())

    return run


def test_pascal_is_built_where_the_toolkit_has_it(configure, toolkit):
    said = configure("6.1")
    if toolkit == 12:
        assert "chose [61-real] ON" in said
    else:
        assert "chose [] OFF" in said and "or with CUDA 12" in said


def test_a_toolkit_that_was_too_old_is_not_remembered(configure, tmp_path):
    nvcc = tmp_path / "nvcc"
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 11.5, V11.5.119'\n")
    nvcc.chmod(0o755)
    assert "no CUDA Toolkit 12 or later" in configure("8.6")
    nvcc.unlink()
    assert "chose [86-real] ON" in configure("8.6")


def test_an_old_driver_is_named(configure):
    said = configure("8.6", driver="470.82")
    assert "chose [86-real] ON" in said and "has 470" in said and "Update the driver" in said


def test_an_architecture_that_the_toolkit_lacks_is_refused(configure):
    said = configure("8.6", status=1, CUDAARCHS="86;52")
    assert "the CUDA architecture 52" in said and "set CUDAARCHS" in said


def test_a_refused_host_compiler_gets_advice_that_works(configure, tmp_path):
    compiler = tmp_path / "g++-99"
    compiler.write_text('#!/bin/sh\nexec g++ -U__GNUC__ -D__GNUC__=99 "$@"\n')
    compiler.chmod(0o755)
    said = configure("9.0", status=1, CUDAHOSTCXX=str(compiler))
    assert "unsupported GNU version" in said and "CUDAHOSTCXX=g++-12" in said
    said = configure("9.0")
    assert "chose [90a-real] ON" in said and "driver" not in said
