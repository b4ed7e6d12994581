"""Read-only access to a database, by the names of its images."""

import numpy as np
from numpy.typing import NDArray

from . import _convert, _core
from ._convert import Path
from ._values import Camera, Features, GpsFix, Model, TrackObservations, TwoViewGeometry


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
        """Returns the names of all images, in natural order."""
        return self._open().image_names()

    def verified_pairs(self) -> list[tuple[str, str]]:
        """Returns the names of each verified pair that is published, all in natural order."""
        return self._open().verified_pairs()

    def camera_of(self, image: str) -> Camera:
        return _convert.camera_from(self._open().camera_of(image))

    def gps_of(self, image: str) -> GpsFix | None:
        """Returns where the photo was taken, or None if that is unknown."""
        return _convert.gps_from(self._open().gps_of(image))

    def features_of(self, image: str) -> Features:
        return _convert.features_from(self._open().features_of(image))

    def matches_of(self, first: str, second: str) -> NDArray[np.uint32]:
        """Returns a row of two feature indices for each raw match. An unmatched pair has none."""
        return self._open().matches_of(first, second)

    def geometry_of(self, first: str, second: str) -> TwoViewGeometry:
        """Returns the geometry from `first` to `second`. An unverified pair has the kind "none"."""
        return _convert.geometry_from(self._open().geometry_of(first, second))

    def tracks(self) -> TrackObservations:
        """Builds the tracks of the published inliers, and returns their observations."""
        return _convert.observations_from(self._open().tracks())

    def model(self, piece: int = 0) -> Model:
        """Returns a piece of the model that align() stored, where 0 is the largest."""
        if piece < 0:
            raise ValueError(f"piece is {piece}, but pieces are numbered from 0")
        return _convert.model_from(self._open().stored_model(piece))

    def _open(self) -> _core.Database:
        if self._core is None:
            raise ValueError("the database is closed")
        return self._core
