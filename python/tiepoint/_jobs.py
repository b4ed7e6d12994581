"""The commands of the program `tiepoint`.

Each takes its options as keywords, such as `max_features=4096` or `guided=False`, and returns what
`--json` prints. `image_list`, `pair_list`, `exclude_pairs`, `keep_pairs`, `poses` and `positions`
take lists and dictionaries as well as files. Notices and warnings go to the logger "tiepoint".
"""

import json
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from . import _core
from ._convert import Option, Path, raw_options, raw_path
from ._extractor import Extractor, ExtractorRelay
from ._lists import NO_LISTS, take_lists
from ._text import printable

Summary = dict[str, Any]
# A progress callback gets a stage's name, its finished steps and its total steps.
Progress = Callable[[str, int, int], object] | None

POLL_SECONDS = 0.1


def _run_job(
    command: str,
    paths: Sequence[Path],
    progress: Progress,
    options: dict[str, Option],
    extractor: Extractor | None = None,
) -> Summary:
    """Runs a command on another thread, so that this one can answer Ctrl-C and call user code."""
    log = logging.getLogger("tiepoint")
    buffer = _core.ProgressBuffer()
    relay = ExtractorRelay(extractor)
    lists = NO_LISTS if command in ("export", "localize", "report") else take_lists(options)
    arguments = command, [raw_path(path) for path in paths], raw_options(options), lists, buffer
    with ThreadPoolExecutor(1) as pool:
        try:
            job = pool.submit(_core.run_job, *arguments, relay.raw())
            job.add_done_callback(lambda _: relay.close())
            done = False
            while not done:
                done = not relay.serve(POLL_SECONDS)
                stages, messages = buffer.take_updates()
                for is_warning, message in messages:
                    level = logging.WARNING if is_warning else logging.INFO
                    log.log(level, "%s", printable(message))
                if progress is not None:
                    for stage in stages:
                        progress(*stage)
        finally:
            # A job that is stopped keeps its new options, which would then describe no features.
            # Closing the relay alone makes it fail, and leave the database as it was.
            if not relay.has_failed_on_first_image():
                buffer.stop()
            relay.close()
    summary: Summary = json.loads(job.result())
    return summary


def run(
    images: Path,
    database: Path,
    *,
    extractor: Extractor | None = None,
    progress: Progress = None,
    **options: Option,
) -> Summary:
    """Runs all stages on a folder of photos or a video, and does only what is missing or stale.

    `progress(stage, done, total)` is called about ten times a second. Ctrl-C, or an exception from
    `progress`, stops the job and keeps its finished work.

    `extractor(image)` takes the place of SIFT. It gets an RGB array of uint8, and returns keypoints
    and float descriptors, strongest first. Its attribute `identity` lets a rerun keep its features.
    """
    return _run_job("run", [images, database], progress, options, extractor)


def extract(
    images: Path,
    database: Path,
    *,
    extractor: Extractor | None = None,
    progress: Progress = None,
    **options: Option,
) -> Summary:
    """Finds the features of a folder of photos or a video, and stores them in the database."""
    return _run_job("extract", [images, database], progress, options, extractor)


def match(database: Path, *, progress: Progress = None, **options: Option) -> Summary:
    """Chooses pairs among the database's images, and matches and verifies them."""
    return _run_job("match", [database], progress, options)


def verify(database: Path, *, progress: Progress = None, **options: Option) -> Summary:
    """Verifies the stored raw matches again."""
    return _run_job("verify", [database], progress, options)


def align(database: Path, out: Path, *, progress: Progress = None, **options: Option) -> Summary:
    """Finds the camera poses and points, and writes COLMAP's binary model to `out`/0."""
    return _run_job("align", [database, out], progress, options)


def localize(
    database: Path, *photos: Path, progress: Progress = None, **options: Option
) -> Summary:
    """Finds the poses of new photos in the stored model. A Localizer keeps that loaded."""
    return _run_job("localize", [database, *photos], progress, options)


def merge(database: Path, *shards: Path, progress: Progress = None, **options: Option) -> Summary:
    """Copies the shards' results into the database, and plans the next round of pairs."""
    return _run_job("merge", [database, *shards], progress, options)


def report(
    database: Path, out: Path | None = None, *, progress: Progress = None, **options: Option
) -> Summary:
    """Returns the verdict on the model that the database gives, and writes its page to `out`."""
    return _run_job("report", [database] if out is None else [database, out], progress, options)


def import_(
    source: Path, database: Path, *, format: str, progress: Progress = None, **options: Option
) -> Summary:
    """Stores another tool's features and raw matches in the database, and verifies the pairs."""
    return _run_job("import", [source, database], progress, {"format": format, **options})


def export(
    database: Path, out: Path, *, format: str, progress: Progress = None, **options: Option
) -> Summary:
    """Writes a folder for a splat trainer, or the features and matches for another tool."""
    return _run_job("export", [database, out], progress, {"format": format, **options})


def info(database: Path, *names: str) -> Summary:
    """Describes the database or, given one name or two, that image or that pair."""
    summary: Summary = json.loads(_core.info(raw_path(database), list(names)))
    return summary


def devices() -> Summary:
    """Lists the devices that can be used, and says why CUDA or OpenCL has none."""
    summary: Summary = json.loads(_core.devices())
    return summary
