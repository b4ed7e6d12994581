"""Starts the programs that the wheel holds, and points them to the ffmpeg of `tiepoint[video]`.

It is no part of the package `tiepoint`, because importing that and NumPy would delay every command.
"""

import importlib.util
import os
import shutil
import signal
import sys
from pathlib import Path


def offer_ffmpeg_of_extra() -> None:
    """Names the extra's ffmpeg in TIEPOINT_FFMPEG, unless the user has one there or on the PATH."""
    if os.environ.get("TIEPOINT_FFMPEG") or shutil.which("ffmpeg"):
        return
    package = importlib.util.find_spec("imageio_ffmpeg")
    if package and package.origin:
        for program in Path(package.origin).parent.glob("binaries/ffmpeg-*"):
            os.environ["TIEPOINT_FFMPEG"] = str(program)


def become(name: str) -> None:
    """Replaces this process with one of the wheel's programs."""
    offer_ffmpeg_of_extra()
    # Python ignores these signals, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "tiepoint/bin" / name, sys.argv)


def tiepoint() -> None:
    become("tiepoint")


def tiepoint_colmap() -> None:
    become("tiepoint-colmap")
