"""Turns photos into verified matches, in a database that COLMAP opens."""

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
    match,
    merge,
    report,
    run,
    verify,
)
from ._stages import FeatureExtractor, FeatureMatcher, read_photo, verify_matches
from ._values import (
    Camera,
    Features,
    GpsFix,
    GreyPhoto,
    MatchGuide,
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
    "MatchGuide",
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
    "match",
    "merge",
    "read_photo",
    "report",
    "run",
    "verify",
    "verify_matches",
]
