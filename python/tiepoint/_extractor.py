"""Runs a user's extractor of learned features for a job."""

import logging
import threading
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._convert import Raw, raw_features
from ._core import DeviceMemoryError, Error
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


def _as_array(name: str, values: Any) -> Any:
    """Returns an array or a tensor as it is, and makes an array of anything else."""
    try:
        return values if hasattr(values, "dtype") else np.asarray(values)
    except ValueError:
        raise ValueError(f"the rows of the {name} differ in length") from None


class _ResultChecker:
    """Checks what one extractor returns for the images of a job."""

    def __init__(self) -> None:
        self._descriptor_width: int | None = None

    def raw_features(self, result: object) -> Raw:
        """Returns the result as the compiled module takes it, or raises an error with the cause."""
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(f"it is {type(result).__name__}, not keypoints and descriptors")
        keypoints = _as_array("keypoints", result[0])
        descriptors = _as_array("descriptors", result[1])
        if tuple(descriptors.shape) == (0,):
            raise ValueError(
                "the descriptors have the shape (0,); for an image without features, return "
                "keypoints of the shape (0, 2) and descriptors of the shape (0, width)"
            )
        if "float" not in str(descriptors.dtype):
            raise TypeError(f"the descriptors are {descriptors.dtype}, not floats")
        features = raw_features(Features(keypoints, descriptors))
        # Quantising pads every width to the same one, so no later stage would notice a change.
        count, width = descriptors.shape
        if count > 0:
            if self._descriptor_width not in (None, width):
                raise ValueError(
                    f"each descriptor has {width} values, but those of earlier photos have "
                    f"{self._descriptor_width}"
                )
            self._descriptor_width = width
        return features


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
        self._checker = _ResultChecker()
        self._answer: Raw | str | None = None
        self._is_closed = False
        self._calls_begun = 0
        self._calls_finished = 0

    def raw(self) -> Raw:
        """Returns the extractor as the compiled module takes it."""
        return self._identity, None if self._extractor is None else self._await_features

    def _await_features(self, rows: NDArray[np.uint8]) -> Raw | str | None:
        """Runs on the job's thread, and returns the image's features.

        It returns None if the job is to end. If the extractor's result cannot be used, it returns
        a message for the job to fail with, because only the job knows the photo's name.
        """
        with self._changed:
            self._image, self._answer = rows.reshape(len(rows), -1, 3), None
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._answer is not None or self._is_closed)
            return self._answer

    def serve(self, seconds: float) -> bool:
        """Waits that long for an image, and extracts its features. Returns False once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._image is not None or self._is_closed, seconds)
            image, self._image = self._image, None
            if image is None or self._extractor is None:
                return not self._is_closed
        self._calls_begun += 1
        result = self._extractor(image)
        answer: Raw | str
        try:
            answer = self._checker.raw_features(result)
            self._calls_finished += 1
        except DeviceMemoryError:
            raise
        except (Error, TypeError, ValueError) as error:
            answer = f"the extractor's result cannot be used: {error}"
        with self._changed:
            self._answer = answer
            self._changed.notify_all()
        return True

    def has_failed_on_first_image(self) -> bool:
        return self._calls_begun > 0 and self._calls_finished == 0

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
