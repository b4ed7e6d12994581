"""ALIKED's learned features, through PyTorch and kornia, which the extra `learned` installs.

`python -m tiepoint.learned IMAGES DATABASE` runs a whole job with them. ALIKED is by Zhao et al.,
"ALIKED: a lighter keypoint and descriptor extraction network via deformable transformation", 2023.
"""

import hashlib
import os
import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._convert import Path
from ._core import DeviceMemoryError, Error

__all__ = ["Aliked"]

# Raise this when a change here gives other features. Every photo is then extracted again.
_REVISION = 1
# A job keeps the strongest of these that its masks allow.
_MAX_CANDIDATES = 20000
# The network gives a dense map, so this is the makers' least score of a keypoint.
_MIN_SCORE = 0.2


class Aliked:
    """An extractor for `tiepoint.run(..., extractor=Aliked())`.

    `variant` is one of kornia's names. `weights` is a file with that variant's state dictionary;
    without it, kornia fetches and caches the makers' own. `device` is a PyTorch device, and by
    default CUDA's if there is one.
    """

    def __init__(
        self, weights: Path | None = None, *, variant: str = "aliked-n16", device: str | None = None
    ) -> None:
        try:
            import torch
            from kornia.feature import ALIKED
        except ImportError as error:
            raise ImportError(
                f"{error}; install Tiepoint as `tiepoint[learned]` for ALIKED"
            ) from error
        network = ALIKED(variant, _MAX_CANDIDATES, _MIN_SCORE)
        source = f"the makers' {variant}" if weights is None else os.fsdecode(weights)
        # A file or a download can fail with nearly any type of exception.
        try:
            network.load_state_dict(
                ALIKED.from_pretrained(variant).state_dict()
                if weights is None
                else torch.load(weights, map_location="cpu", weights_only=True)
            )
        except pickle.UnpicklingError as error:
            raise Error(f"{source}: it is not a PyTorch file of tensors alone") from error
        except Exception as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise Error(f"{source}: cannot load it as weights of {variant}: {cause}") from error
        digest = hashlib.sha256()
        for name, values in network.state_dict().items():
            digest.update(name.encode() + values.numpy().tobytes())
        self.identity = f"{variant}, revision {_REVISION}, weights {digest.hexdigest()[:16]}"
        self._device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        if self._device.type == "cuda" and (self._device.index or 0) >= torch.cuda.device_count():
            raise Error(f"PyTorch has no device {self._device}")
        basis = _basis_with_weakest_axis_last(network.desc_head.agg_weights.detach().numpy())
        self._basis = torch.from_numpy(basis).to(self._device)
        self._network = network.eval().to(self._device)

    def __call__(self, image: NDArray[np.uint8]) -> tuple[Any, Any]:
        """Returns an RGB image's keypoints and descriptors as tensors, strongest first."""
        import torch

        with torch.inference_mode():
            pixels = torch.tensor(image, device=self._device).permute(2, 0, 1)[None] / 255
            try:
                (found,) = self._network(pixels)
            except torch.OutOfMemoryError as error:
                raise DeviceMemoryError(
                    f"{self._device} has too little memory for ALIKED on {image.shape[1]}x"
                    f"{image.shape[0]} pixels; a lower --max-image-size takes less"
                ) from error
            order = found.keypoint_scores.argsort(descending=True, stable=True)
            # kornia puts the centre of the first pixel at 0, and Tiepoint at 0.5.
            return found.keypoints[order] + 0.5, found.descriptors[order] @ self._basis


def _basis_with_weakest_axis_last(last_layer: NDArray[Any]) -> NDArray[np.float32]:
    """Returns the reflection that makes the last axis the one that the layer's outputs use least.

    A reflection changes no angle, and quantisation, which drops a 128th value, then loses least.
    """
    weights = last_layer.reshape(-1, last_layer.shape[-1]).astype(np.float64)
    normal = np.linalg.eigh(weights.T @ weights)[1][:, 0]
    # Householder's choice of sign avoids cancellation, and the eigenvector's own sign drops out.
    normal[-1] += np.copysign(1, normal[-1])
    reflection = np.eye(len(normal)) - 2 * np.outer(normal, normal) / (normal @ normal)
    return np.asarray(reflection, np.float32)


if __name__ == "__main__":
    from ._learned_command import main

    raise SystemExit(main(Aliked))
