"""Appearance models of a user's own landmark scheme, learned from faces that the prebuilt model draws."""

import cv2
import numpy as np
import pytest
from mien import MienError
from mien.aam.painter import Painter
from mien.aam.synthesis import synthesise
from mien.bundle import Bundle
from mien.kernels.appearance import encode, pack, to_tangent_space
from mien.kernels.fit import PATCH
from mien.thesis.class_models import ClassModels
from mien.training.appearance import train_appearance
from mien.training.class_models import train_class_models
from mien.training.colour import train_colour
from mien.training.settings import AppearanceSettings
from pydantic import ValidationError

FACES, LEARNED = 80, 60


@pytest.fixture(scope="module")
def faces(analyzer):
    """RGB pictures, grey patches, flat shapes of every other landmark, and which way the first mode is pushed."""
    model, rng = analyzer.model.fitter.appearance, np.random.default_rng(0)
    pictures, shapes, labels = [], [], ["one", "other"] * (FACES // 2)
    for label in labels:
        coefficients = np.zeros(len(model.deviations))
        coefficients[:6] = rng.normal(0, 0.6, 6)
        coefficients[0] = 0.3 * coefficients[0] + (1 if label == "one" else -1)
        shape = synthesise(model, coefficients)[0] * 0.65 * PATCH / np.ptp(model.mean_shape[::2]) + (64, 58)
        picture = np.full((PATCH, PATCH, 3), (170, 130, 110), np.uint8)
        picture[::2] -= 60  # the synthesis takes its contrast from what it covers
        analyzer.model.painter.repaint(picture, shape, coefficients)
        pictures.append(picture)
        shapes.append(shape[::2].ravel())
    patches = np.stack([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures])
    return pictures, patches, np.array(shapes, np.float32), labels


@pytest.mark.parametrize(("method", "width"), [("pca", 128), ("nmf", 32)])
def test_a_model_explains_faces_that_it_has_not_seen(faces, method, width):
    _, patches, shapes, _ = faces
    settings = AppearanceSettings(method, width, shape_modes=8, texture_modes=12, combined_modes=12)
    model, _ = train_appearance(patches[:LEARNED], shapes[:LEARNED], settings)
    basis = np.hstack([model.shape_basis, model.texture_basis])
    assert basis @ basis.T == pytest.approx(np.eye(12), abs=1e-3)
    assert 0.5 * width**2 < len(model.mean_texture) < 1.1 * width**2
    for patch, shape in zip(patches[LEARNED:], shapes[LEARNED:], strict=True):
        coefficients, similarity = encode(model, pack(patch), shape)
        aligned = to_tangent_space(shape, model.mean_shape)
        missed = synthesise(model, coefficients)[0].ravel() - aligned
        assert similarity > 0.85
        assert np.linalg.norm(missed) < 0.5 * np.linalg.norm(aligned - model.mean_shape)


@pytest.mark.parametrize("colour", ["rgb", "grey"])
def test_the_drawn_texture_follows_the_coefficients(faces, colour):
    pictures, patches, shapes, _ = faces
    settings, points = (
        AppearanceSettings(colour=colour, colour_width=64, combined_modes=10),
        shapes.reshape(FACES, -1, 2),
    )
    model, triangles = train_appearance(patches[:LEARNED], shapes[:LEARNED], settings)
    painter = Painter(model, train_colour(model, zip(pictures[:LEARNED], points, strict=False), settings), triangles)
    coefficients, _ = encode(model, pack(patches[-1]), shapes[-1])
    right, wrong = pictures[-1].copy(), pictures[-1].copy()
    painter.repaint(right, points[-1], coefficients)
    painter.repaint(wrong, points[-1], -coefficients)
    assert cv2.norm(right, pictures[-1]) < 0.7 * cv2.norm(wrong, pictures[-1])
    assert np.ptp(painter.portrait(coefficients), axis=2).any() == (colour == "rgb")


def test_class_models_tell_their_classes_apart_after_a_round_through_a_bundle(faces, tmp_path):
    _, patches, shapes, labels = faces
    trained = train_class_models(patches[:LEARNED], shapes[:LEARNED], labels[:LEARNED])
    bundle = Bundle.create(tmp_path)
    bundle.save_arrays("side", trained.to_arrays())
    answers = ClassModels.from_arrays(bundle.arrays("side")).classify(patches[LEARNED:], shapes[LEARNED:])
    assert np.mean(np.equal(answers, labels[LEARNED:])) >= 0.9
    with pytest.raises(MienError, match="'lonely'"):
        train_class_models(patches[:3], shapes[:3], ["one", "one", "lonely"])


@pytest.mark.parametrize("bad", [{"method": "ica"}, {"colour": "red"}, {"texture_width": 129}, {"shape_modes": 0.5}])
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValidationError, match=next(iter(bad))):
        AppearanceSettings(**bad)
