"""Tests ALIKED, with the weights in TIEPOINT_DATA. It needs PyTorch and kornia."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from databases import content
from PIL import Image

import tiepoint as tp
from tiepoint.learned import Aliked


@pytest.fixture(scope="module")
def torch():
    pytest.importorskip("kornia", reason="PyTorch and kornia are not installed")
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def weights(torch, data):
    return data / "models/aliked-n16.pth"


def command(*words, status=0):
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    words = [sys.executable, "-m", "tiepoint.learned", *words]
    done = subprocess.run(words, capture_output=True, text=True, env=env)
    assert done.returncode == status, done.stderr
    return done


def test_without_pytorch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"tiepoint\[learned\]"):
        Aliked()


def test_the_command_explains_itself(photos, db):
    assert "--weights" in command("--help").stdout
    assert "stray is not an option" in command(photos, db, "stray", status=2).stderr


def test_the_command_equals_the_function(weights, photos, db, tmp_path):
    flags = "--device=cpu", "--max-features", "500", "--no-view-graph", "--json"
    summary = json.loads(command(photos, db, "--weights", weights, *flags).stdout)
    assert summary["images_by_feature_type"] == {"learned": 4} and summary["pairs_verified"] >= 5
    extractor = Aliked(weights, device="cpu")
    tp.run(photos, tmp_path / "b.db", extractor=extractor, max_features=500, view_graph=False)
    assert content(db) == content(tmp_path / "b.db")


def test_the_identity_follows_the_weights_and_not_their_path(weights, tmp_path):
    (tmp_path / "copy.pth").write_bytes(weights.read_bytes())
    assert Aliked(tmp_path / "copy.pth").identity == Aliked(weights).identity
    assert Aliked(weights.with_name("aliked-n16rot.pth")).identity != Aliked(weights).identity


def test_without_a_file_kornia_loads_the_weights(torch, weights, monkeypatch):
    def load(*_, **__):
        return torch.load(weights, map_location="cpu", weights_only=True)

    monkeypatch.setattr("kornia.feature.aliked.aliked.load_state_dict_from_url", load)
    assert Aliked().identity == Aliked(weights).identity


def test_a_file_that_holds_other_things_than_weights_is_refused(torch, tmp_path):
    torch.save({"path": Path("a")}, tmp_path / "object.pth")
    torch.save({"other": torch.ones(1)}, tmp_path / "other.pth")
    for name in ("object.pth", "other.pth", "missing.pth"):
        with pytest.raises(tp.Error, match=name):
            Aliked(tmp_path / name)


def test_tiny_and_blank_images_do_no_harm(weights, photos, db):
    Image.new("RGB", (320, 240)).save(photos / "black.png")
    Image.new("RGB", (1, 1)).save(photos / "dot.png")
    assert tp.extract(photos, db, extractor=Aliked(weights), max_image_size=64)["images"] == 6


def test_the_gpu_quantises_to_the_bytes_of_the_cpu(torch, photos, db, tmp_path):
    if not torch.cuda.is_available():
        assert os.environ.get("TIEPOINT_REQUIRE_GPU") != "1"
        pytest.skip("PyTorch has no CUDA device")
    generator = torch.Generator().manual_seed(0)
    points, columns = (torch.rand(shape, generator=generator) for shape in ((999, 2), (128, 999)))
    descriptors = (columns - 0.5).half().requires_grad_()
    tp.extract(photos, db, extractor=lambda _: (points.cuda(), descriptors.cuda().T))
    tp.extract(photos, tmp_path / "b.db", extractor=lambda _: (points, descriptors.T))
    assert content(db) == content(tmp_path / "b.db")
    with pytest.raises(tp.Error, match="not finite"):
        tp.extract(photos, db, extractor=lambda _: (points, descriptors.cuda().T * np.inf))
