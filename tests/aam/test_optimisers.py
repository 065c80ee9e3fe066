import json
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien.aam.quality import measure_errors
from mien.imaging.decode import load_picture
from mien.kernels.affines import into_patch
from mien.kernels.axiswise import descend, pick_samples
from mien.kernels.fit import PATCH
from mien.kernels.optimisers import optimise
from mien.landmarks import landmark_error
from mien.pipeline.options import Optimizer
from mien.thesis.optimisers import load_optimiser
from support import portrait

OTHERS = get_args(Optimizer)[1:]


def bowl(point, bottom):
    return float(((point - bottom) ** 2).sum())


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=6))
def test_descent_and_sampling_find_the_bottom_of_a_bowl(bottom):
    reaches = 0.6 ** np.arange(16)[:, None, None] * np.ones((len(bottom), 1))
    slid, picked = np.zeros((2, len(bottom)))
    descend.py_func(bowl, bottom, slid, reaches, 1.5 * 0.8 ** np.arange(16), 0)
    evaluations = pick_samples.py_func(bowl, bottom, picked, reaches * [-1, -0.4, 0.4, 1], 0)
    assert [*slid, *picked] == pytest.approx(2 * bottom, abs=0.01)
    assert evaluations == 1 + 4 * reaches.size


@pytest.mark.parametrize("name", OTHERS)
def test_each_optimiser_moves_a_disturbed_shape_back(analyzer, face, name):
    model, plan = analyzer.model, analyzer.model.fitter.search
    frame, guide = (
        model.finder.start.align(face.landmarks),
        (load_optimiser(name, len(plan.shape_moves), model.bundle), plan),
    )
    patch, truth = load_picture(portrait()).crop(frame, PATCH), into_patch(frame, face.landmarks, PATCH)
    steps = np.random.default_rng(0).normal(0, 1.5, (20, len(plan.shape_moves))).astype(np.float32)
    shapes = truth + steps @ plan.shape_moves
    errors = [np.abs(shapes - truth).mean()]
    for _ in range(3):  # the pull to its start keeps each round's step short
        for shape in shapes:
            optimise(guide, patch, shape)
        errors.append(np.abs(shapes - truth).mean())
    assert errors[1] < 0.98 * errors[0]
    assert errors[3] < 0.94 * errors[0]


@pytest.mark.parametrize("name", OTHERS)
def test_each_optimiser_fits_stills_and_streams_repeatably(analyzer, face, name):
    options = {"optimizer": name, "fields": "landmarks,fit"}
    (still,), (again,) = (analyzer.analyze(portrait(), **options).faces for _ in range(2))
    (streamed,) = analyzer.stream(**options).push(portrait()).faces
    assert still.fit == again.fit == streamed.fit
    assert still.fit.optimizer == name
    assert still.fit.evaluations > 1
    assert 0 < landmark_error(still.landmarks, face.landmarks) < 2


@pytest.mark.parametrize("name", get_args(Optimizer))
def test_a_blank_picture_has_finite_measures(analyzer, name):
    result = analyzer.analyze(np.zeros((64, 64), np.uint8), cropped=True, optimizer=name, fields="landmarks,fit")
    json.dumps(result.to_dict(), allow_nan=False)


def test_the_measures_worsen_when_part_of_the_face_is_hidden(analyzer, face):
    hidden, (x, y) = portrait().copy(), face.landmarks[30].astype(int)
    hidden[y - 5 : y + 15, x - 30 : x + 10] = np.where(np.arange(40) // 10 % 2, 255, 0)[:, None]
    clear, spoiled = (analyzer.analyze(p, box=face.box, fields="fit").faces[0].fit for p in (portrait(), hidden))
    assert spoiled.texture_similarity < clear.texture_similarity
    for name in "error_energy", "blob_coverage", "blob_error":
        assert getattr(spoiled, name) > getattr(clear, name)


def test_blobs_are_measured_and_specks_are_not():
    differences = np.zeros((20, 20))
    differences[1:5, 1:6] = 1  # a rectangle of 20 pixels
    differences[range(10, 15), range(10, 15)] = -2  # a diagonal of 5, in a box of 25
    differences[18, 2] = 3
    errors = measure_errors(differences.ravel(), np.indices((20, 20)).reshape(2, -1))
    assert errors == pytest.approx((49 / 800, 3, 2, (1 + 0.2) / 2, 25 / 400, 40 / 50, 30 / 400))
