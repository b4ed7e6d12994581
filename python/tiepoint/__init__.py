"""Turns photos into verified matches, in a database that COLMAP opens."""

from ._core import DeviceMemoryError, Error, OptionError
from ._database import Database
from ._jobs import export, extract, import_, match, merge, run, verify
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
    "export",
    "extract",
    "import_",
    "match",
    "merge",
    "read_photo",
    "run",
    "verify",
    "verify_matches",
]
