import numpy as np
import pytest
from mien.classifiers.labels import AGE_EDGES, Bands, read_age
from mien.kernels.svm import decide
from mien.training.age import age_bands, train_age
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


def test_an_age_range_holds_nine_in_ten_of_the_clear_faces_and_of_the_unclear():
    rng = np.random.default_rng(0)
    years, unclear = rng.uniform(5, 75, 9000), rng.random(9000) < 0.5
    features = np.column_stack([years + rng.normal(0, np.where(unclear, 9, 3)), unclear]).astype(np.float32)
    svm = train_age(rng, Recipe([(1, 0.5), (1, 0.5)], cost=3, vectors=30), features[:3000], years[:3000])
    arrays = age_bands(decide(svm, features[3000:6000]), years[3000:6000])
    bands, ranges = Bands(AGE_EDGES, arrays["age"]), arrays["age_ranges"].tolist()
    ages = [read_age(bands, ranges, decision) for decision in decide(svm, features[6000:]).tolist()]
    inside = np.array([age.low <= truth <= age.high for age, truth in zip(ages, years[6000:], strict=True)])
    widths, unclear = np.array([age.high - age.low for age in ages]), unclear[6000:]
    assert [inside[unclear].mean(), inside[~unclear].mean()] == pytest.approx([0.9, 0.9], abs=0.08)
    assert widths[unclear].mean() > 1.5 * widths[~unclear].mean()
