import numpy as np
from mien.kernels.svm import decide
from mien.training.svm import Recipe, calibrate, train_classifier, train_regressor


def test_the_kernel_separates_what_no_line_can_and_is_calibrated():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(6000, 2)).astype(np.float32)
    chance = 1 / (1 + np.exp(-4 * (np.linalg.norm(points, axis=1) - 1.2)))
    outside = rng.random(len(points)) < chance
    svm = train_classifier(rng, Recipe([(2, 0.5)], cost=1, vectors=40), points[:3000], outside[:3000])
    logits = decide(calibrate(svm, points[3000:5000], outside[3000:5000]), points[5000:])
    assert np.abs(1 / (1 + np.exp(logits[:, 0] - logits[:, 1])) - chance[5000:]).mean() < 0.05


def test_regression_follows_a_curve():
    rng = np.random.default_rng(0)
    points = rng.uniform(-2, 2, (1500, 3)).astype(np.float32)
    values = np.column_stack([40 + 10 * np.sin(2 * points[:, 0]), points[:, 1]])
    svm = train_regressor(rng, Recipe([(2, 2)], cost=10, vectors=60), points[:1000], values[:1000], margin=0.1)
    assert np.abs(decide(svm, points[1000:]) - values[1000:]).mean() < 0.3
