import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien.kernels.cascade import FULL_VOTE, LEVELS, WINDOW, integrate, respond, to_levels
from mien.thesis.cascade_windows import scan
from mien.training.cascade.boosting import NO_STAGES, Goal, add_stage, stacked, survivors
from mien.training.cascade.features import gabor, pack, random_gabor, random_haar, taps_of
from mien.training.cascade.learners import best_weak_classifier, lookup, split, stump

rngs = st.integers(0, 2**32).map(np.random.default_rng)
LEARNERS = {"stump": stump, "lookup": lookup(8), "split": split(8)}


def noise(rng, count):
    return rng.integers(0, 200, (count, WINDOW, WINDOW), np.uint8)


def spotted(rng, count):
    windows = noise(rng, count)
    windows[:, 6:14, 8:18] += 25
    return windows


def responses(windows, features):
    return respond(*stacked(windows), *pack(features))


def weak(learner, positives, negatives):
    """The best feature and its votes, for (features, windows) levels of equal weight."""
    levels = [np.array(group, np.uint8) for group in (positives, negatives)]
    return best_weak_classifier(learner, levels, [np.full(group.shape[1], 0.5 / group.shape[1]) for group in levels])


@given(rngs)
def test_taps_give_the_filters_response_at_unit_contrast(rng):
    windows = noise(rng, 3)
    wavelet = gabor(*rng.integers(2, 22, 2), rng.uniform(0.4, 1.5), rng.uniform(0, 3), rng.random() < 0.5)
    expected = (windows * wavelet).sum((1, 2)) / windows.std((1, 2))
    assert responses(windows, [taps_of(wavelet)])[0] == pytest.approx(expected, rel=0.005)


@given(rngs)
def test_features_stay_in_the_window_and_ignore_brightness(rng):
    features, windows = [random_haar(rng) for _ in range(20)] + [random_gabor(rng)], noise(rng, 3)
    places = pack(features)[0][:, :2]
    assert places.min() >= 0 and places.max() <= WINDOW
    assert responses(windows + 50, features) == pytest.approx(responses(windows, features), rel=1e-4)


def test_a_picture_whose_integral_overflows_is_read_correctly():
    rng = np.random.default_rng(0)
    grey, features = np.full((3100, 3100), 255, np.uint8), [random_haar(rng), random_gabor(rng)]
    grey[-WINDOW:, -WINDOW:] = window = noise(rng, 1)
    last = np.array([(3100 - WINDOW) * 3102], np.int32)
    assert respond(integrate(grey), last, *pack(features)) == pytest.approx(responses(window, features))


@given(rngs)
def test_a_stump_takes_the_telling_feature_and_cuts_between_the_classes(rng):
    cut, useless = rng.integers(1, LEVELS), rng.integers(LEVELS, size=200)
    above, below = rng.integers(cut, LEVELS, 200), rng.integers(cut, size=200)
    best, votes = weak(stump, [useless, above], [useless, below])
    assert best == 1 and len(set(votes)) == 2
    assert votes[above].min() > 0.99 and votes[below].max() < -0.99


@given(rngs)
def test_split_isolates_a_band_that_one_threshold_cannot(rng):
    low = rng.integers(10, 40)
    inside, outside = np.arange(low, low + 11), np.r_[:low, low + 11 : LEVELS]
    votes = weak(split(3), [inside], [outside])[1]
    assert votes[inside].min() > 0.9 and votes[outside].max() < -0.9
    assert weak(stump, [inside], [outside])[1][outside].max() > 0


@given(rngs)
def test_a_lookup_votes_the_difference_of_the_classes_shares(rng):
    positives, negatives = rng.integers(LEVELS, size=(2, 1, 500))
    ayes, noes = (np.bincount(group[0] * 4 // LEVELS) for group in (positives, negatives))
    expected = np.repeat((ayes - noes) / (ayes + noes), LEVELS // 4)
    assert weak(lookup(4), positives, negatives)[1] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_boosts_stages_that_hold_on_new_windows(name):
    rng, cascade = np.random.default_rng(0), NO_STAGES
    features = [random_haar(rng) for _ in range(200)] + [random_gabor(rng) for _ in range(5)]
    for _ in range(2):
        cascade = add_stage(
            cascade, spotted(rng, 1500), noise(rng, 3000), features, LEARNERS[name], Goal(0.98, 0.4, 30)
        )
    assert len(survivors(cascade, spotted(rng, 1000))[0]) > 900
    assert len(survivors(cascade, noise(rng, 1000))[0]) < 250


def test_a_scan_scores_each_window_as_training_does():
    rng = np.random.default_rng(1)
    features = [random_haar(rng) for _ in range(30)] + [random_gabor(rng) for _ in range(30)]
    cascade = add_stage(NO_STAGES, spotted(rng, 300), noise(rng, 300), features, split(8), Goal(0.9, 0, 12))
    grey = rng.integers(0, 200, (90, 71), np.uint8)
    grid = np.lib.stride_tricks.sliding_window_view(grey, (WINDOW, WINDOW))[::2, ::2]
    levels = to_levels(respond(*stacked(np.concatenate(grid)), cascade.taps, cascade.tap_bounds), cascade.rulers)
    scores = np.take_along_axis(cascade.votes, levels, 1).sum(0).reshape(grid.shape[:2]) / FULL_VOTE
    rows, columns = (scores >= cascade.thresholds[0]).nonzero()
    assert 0 < len(rows) < scores.size
    expected = np.column_stack([2 * columns, 2 * rows, scores[rows, columns]])
    assert scan(cascade, grey, 2)[:, [0, 1, 4]] == pytest.approx(expected, abs=1e-4)
