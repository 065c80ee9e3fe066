import numpy as np
import pytest
import torch
from mien.geometry import affine_degrees, affine_side, square_affine
from mien.training.augmentation import Augmenter
from support import portrait


class Replay:
    """Hands numpy the numbers that torch draws."""

    def random(self, shape, dtype):
        return torch.rand(shape).numpy()

    def standard_normal(self, shape, dtype):
        return torch.randn(shape).numpy()


def test_numpy_and_torch_augment_alike():
    crops = np.tile(portrait()[80:144, 120:184, 1].astype(np.float32), (64, 1, 1))

    def augmented(augment, crops):
        torch.manual_seed(0)
        return np.asarray(augment.degrade(augment.occlude(crops, 0.5)))

    ours, theirs = augmented(Augmenter(Replay()), crops), augmented(Augmenter(xp=torch), torch.tensor(crops))
    assert np.abs(ours - theirs).mean() < 0.01
    assert np.abs(ours - crops).mean() > 10


def test_jitter_has_the_deviations_asked_for():
    affines = np.tile(square_affine(300, 200, 100), (5000, 1, 1))
    augment = Augmenter(np.random.default_rng(0))
    moved = augment.jitter(affines, shift=0.03, zoom=0.1, degrees=8)
    deviations = moved[:, 0, 2].std(), np.log(affine_side(moved)).std(), affine_degrees(moved).std()
    assert deviations == pytest.approx((3, 0.1, 8), rel=0.05)
    assert moved.mean(0) == pytest.approx(affines[0], abs=1)
    assert np.mean(np.linalg.det(augment.vary(affines)[..., :2]) < 0) == pytest.approx(0.5, abs=0.03)
