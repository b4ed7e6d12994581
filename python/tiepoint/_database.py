import numpy as np
from numpy.typing import NDArray

from . import _convert, _core
from ._convert import Path
from ._values import Camera, Features, GpsFix, TwoViewGeometry


class Database:
    """Reads a database of Tiepoint's or of COLMAP's. Close it before a job writes the file."""

    def __init__(self, file: Path) -> None:
        self._core: _core.Database | None = _core.Database(_convert.raw_path(file))

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._core = None

    def image_names(self) -> list[str]:
        return self._open().image_names()

    def verified_pairs(self) -> list[tuple[str, str]]:
        return self._open().verified_pairs()

    def camera_of(self, image: str) -> Camera:
        return _convert.camera_from(self._open().camera_of(image))

    def gps_of(self, image: str) -> GpsFix | None:
        return _convert.gps_from(self._open().gps_of(image))

    def features_of(self, image: str) -> Features:
        return _convert.features_from(self._open().features_of(image))

    def matches_of(self, first: str, second: str) -> NDArray[np.uint32]:
        """The raw matches; none if the pair was not matched."""
        return self._open().matches_of(first, second)

    def geometry_of(self, first: str, second: str) -> TwoViewGeometry:
        """Of the kind "none" unless the pair is verified."""
        return _convert.geometry_from(self._open().geometry_of(first, second))

    def _open(self) -> _core.Database:
        if self._core is None:
            raise ValueError("the database is closed")
        return self._core
