import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien.aam.shape import align_all, procrustes_mean
from mien.aam.synthesis import render, synthesise
from mien.geometry import apply, square_affine
from mien.kernels.appearance import deformation, encode, locate, pack, to_tangent_space, warp
from mien.kernels.fit import PATCH
from mien.kernels.search import search
from support import portrait

frames = st.builds(square_affine, st.floats(-99, 99), st.floats(-99, 99), st.floats(20, 500), st.floats(-180, 180))


@pytest.fixture(scope="module")
def model(analyzer):
    return analyzer.model.fitter.appearance


def synthetic_face(model, seed, around=None):
    """Random coefficients, and the patch and flat shape that they draw."""
    coefficients = np.random.default_rng(seed).normal(0, 1, len(model.deviations)).astype(np.float32)
    if around is not None:  # a real face has the unit contrast that the model assumes
        coefficients = around + 0.3 * coefficients
    shape, texture = synthesise(model, coefficients)
    shape = shape * 0.7 * PATCH / np.ptp(model.mean_shape[::2]) + (63.5, 58)
    return coefficients, render(model, shape, texture, PATCH), shape.astype(np.float32).ravel()


@given(frame=frames)
def test_tangent_space_ignores_position_size_and_rotation(model, frame):
    shape, _ = synthesise(model, np.ones(len(model.deviations), np.float32))
    aligned = to_tangent_space(apply(frame, shape).ravel(), model.mean_shape)
    assert aligned == pytest.approx(shape.ravel(), abs=1e-4)
    assert (aligned - model.mean_shape) @ model.mean_shape == pytest.approx(0, abs=1e-4)


def test_procrustes_finds_the_shape_behind_noisy_copies():
    rng = np.random.default_rng(0)
    shape = rng.normal(size=(12, 2))
    poses = [square_affine(*rng.normal(0, 50, 2), rng.uniform(5, 50), rng.uniform(-60, 60)) for _ in range(200)]
    mean = procrustes_mean(np.stack([apply(pose, shape + rng.normal(0, 0.05, shape.shape)) for pose in poses]))
    assert align_all(shape[None], mean)[0] == pytest.approx(mean, abs=0.005)


def test_warp_matches_opencv_on_every_triangle(model):
    patch = cv2.GaussianBlur(cv2.cvtColor(portrait(), cv2.COLOR_RGB2GRAY)[50:178, 90:218], (0, 0), 1)
    shape = synthetic_face(model, 0)[2]
    ours = warp(pack(patch), shape, model.corners, model.barycentric)
    # The texture's pixels form a grid in the mean shape.
    mean = model.mean_shape.reshape(-1, 2) - model.mean_shape.reshape(-1, 2).min(0)
    mean /= np.median(np.diff(locate(mean.ravel(), model.corners, model.barycentric)[0]))
    columns, rows = locate(mean.ravel(), model.corners, model.barycentric).round().astype(int)
    for triangle in np.unique(model.corners, axis=0):
        matrix = cv2.getAffineTransform(shape.reshape(-1, 2)[triangle], mean[triangle])
        theirs, inside = cv2.warpAffine(patch, matrix, (PATCH, PATCH)), (model.corners == triangle).all(1)
        assert ours[inside] == pytest.approx(theirs[rows[inside], columns[inside]], abs=1.5)


@pytest.mark.parametrize("wild", [np.nan, np.inf, -np.inf, 1e30, -5, 128])
def test_warp_never_reads_outside_its_patch(model, wild):
    shape = np.full_like(model.mean_shape, wild)
    assert warp(pack(np.full((PATCH, PATCH), 7, np.uint8)), shape, model.corners, model.barycentric) == pytest.approx(7)


@pytest.mark.parametrize("seed", range(3))
def test_a_synthesised_face_gives_back_its_coefficients(model, face, seed):
    coefficients, patch, shape = synthetic_face(model, seed, around=face.coefficients)
    found, similarity = encode(model, pack(patch), shape)
    assert np.corrcoef(found, coefficients)[0, 1] > 0.95
    assert similarity > 0.95
    assert encode(model, pack(patch), shape + 9)[1] < similarity - 0.1


@pytest.mark.parametrize(("rounds", "left"), [(1, 0.93), (5, 0.75)])
def test_the_shipped_search_moves_a_disturbed_start_back_to_a_synthesised_face(analyzer, model, face, rounds, left):
    """A fit runs one round, which the pull to its start keeps short."""
    plan = analyzer.model.fitter.search
    before, after = [], []
    for seed in range(40):
        _, patch, truth = synthetic_face(model, seed, around=face.coefficients)
        shape = truth + np.random.default_rng(seed).normal(0, 1, len(plan.shape_moves)).astype("f") @ plan.shape_moves
        before.append(np.abs(shape - truth).mean())
        for _ in range(rounds):  # each round synthesises anew from where the last one ended
            search(plan, patch, shape)
        after.append(np.abs(shape - truth).mean())
    assert np.mean(after) < left * np.mean(before)
    assert np.less(after, before).mean() > 0.85


def test_deformation_tells_a_face_from_a_tangle(analyzer, model):
    limit = analyzer.model.fitter.search.most_deformation
    shape = synthetic_face(model, 0)[2]
    tangle = shape + np.random.default_rng(0).normal(0, 25, len(shape)).astype(np.float32)
    assert deformation(model.mean_shape) == pytest.approx(0, abs=1e-4)
    assert deformation(to_tangent_space(shape, model.mean_shape)) < limit
    assert deformation(to_tangent_space(tangle, model.mean_shape)) > limit
