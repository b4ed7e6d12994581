"""The command line of `python -m tiepoint.learned`."""

import argparse
import json
import logging
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ._core import Error, OptionError
from ._extractor import Extractor
from ._jobs import Summary, run
from ._text import printable

# These are the exit statuses of the program `tiepoint`.
FAILED, WRONG_USAGE, SKIPPED_FILES, INTERRUPTED = 1, 2, 3, 128 + signal.SIGINT


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m tiepoint.learned",
        usage="%(prog)s IMAGES DATABASE [options]",
        description="Does what `tiepoint run` does, with ALIKED's features in the place of SIFT.",
        epilog="The other options are those of `tiepoint run`, such as --model sparse.",
        allow_abbrev=False,
    )
    parser.add_argument("images", metavar="IMAGES", help="a folder of photos, or a video")
    parser.add_argument("database", metavar="DATABASE")
    parser.add_argument("--weights", metavar="FILE", help="by default kornia fetches the makers'")
    parser.add_argument(
        "--variant",
        default="aliked-n16",
        choices=["aliked-t16", "aliked-n16", "aliked-n16rot", "aliked-n32"],
        help="the network (default %(default)s)",
    )
    parser.add_argument("--device", help="as in `run`; the network takes the first CUDA device")
    parser.add_argument("--threads", metavar="N", type=int, help="CPU threads, also for PyTorch")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    return parser


def _options_of_run(words: Sequence[str]) -> dict[str, Any]:
    """Turns flags into keywords, which the job then checks. A flag without a value is a switch."""
    options: dict[str, Any] = {}
    rest = list(words)
    while rest:
        flag, has_value, value = rest.pop(0).partition("=")
        name = flag.removeprefix("--")
        if name == flag or name in ("progress", "extractor", "images", "database"):
            raise OptionError(f"{flag} is not an option; give IMAGES and DATABASE first")
        if not has_value and rest and not rest[0].startswith("--"):
            value = rest.pop(0)
        elif not has_value:
            name, value = name.removeprefix("no-"), "false" if name.startswith("no-") else "true"
        is_repeated_reset = name == "reset" and name in options
        options[name] = f"{options[name]},{value}" if is_repeated_reset else value
    return options


def _network_device(device: str | None) -> str | None:
    """Returns PyTorch's name for the device that goes with the option --device."""
    if device in (None, "auto"):
        return None
    backend, _, indices = str(device).partition(",")[0].partition(":")
    return f"cuda:{indices if indices.isdecimal() else 0}" if backend == "cuda" else "cpu"


def _show_progress(stage: str, done: int, total: int) -> None:
    print(f"\r{stage}: {done} of {total}\x1b[K", end="\r", file=sys.stderr, flush=True)


def _describe(summary: Summary, database: str) -> str:
    counts = f"{database}: {summary['images']} images, {summary['pairs_verified']} verified pairs"
    if model := summary.get("model"):
        counts += f", {model['placed']} images placed in {model['folder']}"
    return f"{counts}. `tiepoint report` judges the result."


def main(make_extractor: Callable[..., Extractor]) -> int:
    """Runs the command on the process's arguments, and returns its exit status."""
    arguments, other_words = _parser().parse_known_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tiepoint").setLevel(logging.INFO)
    try:
        options = _options_of_run(other_words)
        extractor = make_extractor(
            arguments.weights, variant=arguments.variant, device=_network_device(arguments.device)
        )
        if (arguments.threads or 0) > 0:
            import torch

            torch.set_num_threads(min(arguments.threads, torch.get_num_threads()))
        summary = run(
            arguments.images,
            arguments.database,
            extractor=extractor,
            progress=_show_progress if sys.stderr.isatty() else None,
            device=arguments.device,
            threads=arguments.threads,
            **options,
        )
    except (Error, ImportError, ValueError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return WRONG_USAGE if isinstance(error, ValueError) else FAILED
    except KeyboardInterrupt:
        print("interrupted; the same command goes on from here", file=sys.stderr)
        return INTERRUPTED
    print(
        json.dumps(summary) if arguments.json else printable(_describe(summary, arguments.database))
    )
    return SKIPPED_FILES if summary["skipped"] else 0
