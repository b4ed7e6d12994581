"""Finds matches and camera poses from photos or video, in COLMAP's formats."""

import _tiepoint_launcher

from ._core import DeviceMemoryError, Error, OptionError
from ._core import version as __version__
from ._database import Database
from ._jobs import (
    align,
    devices,
    export,
    extract,
    import_,
    info,
    localize,
    match,
    merge,
    report,
    run,
    verify,
)
from ._localizer import Localizer
from ._stages import FeatureExtractor, FeatureMatcher, read_photo, verify_matches
from ._values import (
    Camera,
    Features,
    GpsFix,
    GreyPhoto,
    Localization,
    MatchGuide,
    Model,
    TrackObservations,
    TwoViewGeometry,
    VerifiedPair,
)

__all__ = [
    "Camera",
    "Database",
    "DeviceMemoryError",
    "Error",
    "FeatureExtractor",
    "FeatureMatcher",
    "Features",
    "GpsFix",
    "GreyPhoto",
    "Localization",
    "Localizer",
    "MatchGuide",
    "Model",
    "OptionError",
    "TrackObservations",
    "TwoViewGeometry",
    "VerifiedPair",
    "__version__",
    "align",
    "devices",
    "export",
    "extract",
    "import_",
    "info",
    "localize",
    "match",
    "merge",
    "read_photo",
    "report",
    "run",
    "verify",
    "verify_matches",
]

_tiepoint_launcher.offer_ffmpeg_of_extra()
