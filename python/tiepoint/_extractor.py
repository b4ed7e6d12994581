"""Runs a user's extractor of learned features for a job."""

import logging
import threading
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._convert import Raw, raw_features
from ._values import Features

# An extractor gets an RGB image, and returns its keypoints and their float descriptors.
Extractor = Callable[[NDArray[np.uint8]], tuple[Any, Any]]


def _identity_of(extractor: Extractor) -> str:
    """Returns the extractor's identity, or one that no other job will have if it states none."""
    if not callable(extractor):
        raise TypeError(f"extractor must be callable, not {type(extractor).__name__}")
    identity = getattr(extractor, "identity", None)
    if identity is None:
        logging.getLogger("tiepoint").warning(
            "the extractor has no attribute `identity`, so every job extracts all photos again"
        )
        return f"unnamed {uuid.uuid4()}"
    if not isinstance(identity, str) or not identity.isprintable():
        raise TypeError(f"the extractor's identity is {identity!r}, not a line of text")
    return identity


def _checked_features(result: object) -> Raw:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError(
            f"the extractor returned {type(result).__name__}, not keypoints and descriptors"
        )
    return raw_features(Features(*result))


class ExtractorRelay:
    """Hands a job's images, one at a time, to the thread that started the job.

    There the extractor sees the user's own PyTorch modes and CUDA device, Ctrl-C reaches it, and
    its exceptions need no translating.
    """

    def __init__(self, extractor: Extractor | None) -> None:
        self._extractor = extractor
        self._identity = "" if extractor is None else _identity_of(extractor)
        self._changed = threading.Condition()
        self._image: NDArray[np.uint8] | None = None
        self._features: Raw | None = None
        self._is_closed = False
        self._calls_begun = 0
        self._calls_finished = 0

    def raw(self) -> Raw:
        """Returns the extractor as the compiled module takes it."""
        return self._identity, None if self._extractor is None else self._await_features

    def _await_features(self, rows: NDArray[np.uint8]) -> Raw | None:
        """Runs on the job's thread. Returns None if the job is to end."""
        with self._changed:
            self._image, self._features = rows.reshape(len(rows), -1, 3), None
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._features is not None or self._is_closed)
            return self._features

    def serve(self, seconds: float) -> bool:
        """Waits that long for an image, and extracts its features. Returns False once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._image is not None or self._is_closed, seconds)
            image, self._image = self._image, None
            if image is None or self._extractor is None:
                return not self._is_closed
        self._calls_begun += 1
        features = _checked_features(self._extractor(image))
        self._calls_finished += 1
        with self._changed:
            self._features = features
            self._changed.notify_all()
        return True

    def has_failed_on_first_image(self) -> bool:
        return self._calls_begun > 0 and self._calls_finished == 0

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
