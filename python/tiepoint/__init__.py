"""Turns photos into verified matches, in a database that COLMAP opens."""

from ._core import DeviceMemoryError, Error, OptionError
from ._core import version as __version__
from ._database import Database
from ._jobs import export, extract, import_, match, merge, report, run, verify
from ._stages import FeatureExtractor, FeatureMatcher, read_photo, verify_matches
from ._values import Camera, Features, GpsFix, GreyPhoto, MatchGuide, TwoViewGeometry, VerifiedPair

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
    "TwoViewGeometry",
    "VerifiedPair",
    "__version__",
    "export",
    "extract",
    "import_",
    "match",
    "merge",
    "read_photo",
    "report",
    "run",
    "verify",
    "verify_matches",
]
