"""Poses of new photos in a stored model."""

import os
from typing import Any

from . import _convert, _core
from ._convert import Path
from ._values import Camera, Localization


class Localizer:
    """Keeps the largest piece of a database's model loaded. It changes and locks nothing."""

    def __init__(
        self, database: Path, *, device: str | None = None, threads: int | None = None
    ) -> None:
        self._core = _core.Localizer(_convert.raw_path(database), device or "auto", threads or 0)

    def localize(self, photo: Any, camera: Camera | None = None) -> Localization:
        """Finds the pose of a photo's file, or of an array as FeatureExtractor.extract() takes it.

        A given camera is held as it is, unless its focal length is not known. Without one, the
        photo gets a camera of the model if that fits, and else an estimated one.
        """
        raw_camera = None if camera is None else _convert.raw_camera(camera)
        if isinstance(photo, str | os.PathLike):
            found = self._core.localize_file(_convert.raw_path(photo), raw_camera)
        else:
            found = self._core.localize_array(_convert.raw_image("the image", photo), raw_camera)
        return _convert.localization_from(found)
