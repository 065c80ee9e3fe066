"""Runs a boosted cascade over square windows of a grey picture (thesis 3.1 and 3.2.5).

Haar and Gabor features are both filters of whole numbers, so both are a weighted sum of a few places, or taps, of
the integral image. A window is named by its origin: the flat index of its top left corner in that image.
"""

from typing import NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import inlined, kernel

WINDOW = 24
# A weak classifier sorts its feature's response into this many equal levels, and each level casts a vote.
LEVELS = 64
FULL_VOTE = 127

# Keeps the noise of a flat window from being stretched into a pattern.
_LEAST_VARIANCE = 16
_BATCH = 512


class Cascade(NamedTuple):
    taps: Array  # (taps, 3) int8: x, y and weight, for one feature after another
    tap_bounds: Array  # (features + 1,) int32: where each feature's taps begin
    rulers: Array  # (features, 2) float32: the factor and offset from a response to its level
    votes: Array  # (features, LEVELS) int8
    stage_bounds: Array  # (stages + 1,) int32: where each stage's features begin
    thresholds: Array  # (stages,) float32: the least sum of all votes so far that passes


@kernel
def integrate(grey: Array) -> Array:
    """The integral images of the pixels and of their squares. They may overflow: differences still come out right."""
    integrals = np.zeros((2, grey.shape[0] + 1, grey.shape[1] + 1), np.int32)
    for row in range(grey.shape[0]):
        total, squares = np.int64(0), np.int64(0)
        for column in range(grey.shape[1]):
            pixel = np.int64(grey[row, column])
            total += pixel
            squares += pixel * pixel
            integrals[0, row + 1, column + 1] = integrals[0, row, column + 1] + total
            integrals[1, row + 1, column + 1] = integrals[1, row, column + 1] + squares
    return integrals


@inlined
def _window_mean(integral: Array, origin: int, stride: int) -> float:
    below = origin + WINDOW * stride
    total = integral[origin] - integral[origin + WINDOW] - integral[below] + integral[below + WINDOW]
    return float(np.int32(total)) / WINDOW**2


@inlined
def _gain(sums: Array, squares: Array, origin: int, stride: int) -> np.float32:
    """What brings a window to unit contrast."""
    variance = _window_mean(squares, origin, stride) - _window_mean(sums, origin, stride) ** 2
    return np.float32(1) / np.sqrt(np.float32(variance + _LEAST_VARIANCE))


@inlined
def _offsets(taps: Array, stride: int) -> Array:
    """Unsigned, so that indexing with them needs no test for wrapping round."""
    offsets = np.empty(len(taps), np.uint32)
    for tap in range(len(taps)):
        offsets[tap] = taps[tap, 1] * stride + taps[tap, 0]
    return offsets


@inlined
def _response(sums: Array, origin: int, offsets: Array, taps: Array, first: int, last: int) -> np.float32:
    total, tap = 0, np.uint64(first)
    while tap < np.uint64(last):
        total += taps[tap, 2] * sums[np.uint64(origin) + offsets[tap]]
        tap += np.uint64(1)
    return np.float32(np.int32(total))


@inlined
def _level(response: np.float32, factor: np.float32, offset: np.float32) -> np.uint8:
    return np.uint8(min(max(np.int32(response * factor + offset), np.int32(0)), np.int32(LEVELS - 1)))


@kernel
def respond(integrals: Array, origins: Array, taps: Array, tap_bounds: Array) -> Array:
    """The (features, windows) responses, at unit contrast."""
    sums, squares, stride = integrals[0].ravel(), integrals[1].ravel(), integrals.shape[2]
    offsets, responses = _offsets(taps, stride), np.empty((len(origins), len(tap_bounds) - 1), np.float32)
    for window, origin in enumerate(origins):
        gain = _gain(sums, squares, origin, stride)
        for feature in range(len(tap_bounds) - 1):
            first, last = tap_bounds[feature], tap_bounds[feature + 1]
            responses[window, feature] = gain * _response(sums, origin, offsets, taps, first, last)
    return responses.T


@kernel
def to_levels(responses: Array, rulers: Array) -> Array:
    levels = np.empty(responses.shape, np.uint8)
    for window in range(responses.shape[1]):
        for feature in range(len(rulers)):
            levels[feature, window] = _level(responses[feature, window], rulers[feature, 0], rulers[feature, 1])
    return levels


@kernel
def sift(integrals: Array, origins: Array, cascade: Cascade) -> tuple[Array, Array]:
    """The indices of the windows that pass every stage, and their sums of votes (equation 3.25)."""
    taps, tap_bounds, rulers, votes, stage_bounds, thresholds = cascade
    sums, squares, stride = integrals[0].ravel(), integrals[1].ravel(), integrals.shape[2]
    offsets, passed, scores = _offsets(taps, stride), np.empty(len(origins), np.int32), np.empty(len(origins), np.int32)
    places, gains, totals = np.empty(_BATCH, np.uint32), np.empty(_BATCH, np.float32), np.empty(_BATCH, np.int32)
    indices, count = np.empty(_BATCH, np.int32), 0
    # A batch takes each feature together, so that no branch depends on the picture.
    for begin in range(0, len(origins), _BATCH):
        alive = min(_BATCH, len(origins) - begin)
        for i in range(alive):
            indices[i], places[i], totals[i] = begin + i, origins[begin + i], 0
            gains[i] = _gain(sums, squares, origins[begin + i], stride)
        for stage in range(len(thresholds)):
            for feature in range(stage_bounds[stage], stage_bounds[stage + 1]):
                first, last = tap_bounds[feature], tap_bounds[feature + 1]
                factor, offset = rulers[feature, 0], rulers[feature, 1]
                for i in range(alive):
                    response = gains[i] * _response(sums, places[i], offsets, taps, first, last)
                    totals[i] += votes[feature, _level(response, factor, offset)]
            kept = 0
            for i in range(alive):
                indices[kept], places[kept], gains[kept], totals[kept] = indices[i], places[i], gains[i], totals[i]
                kept += totals[i] >= thresholds[stage] * FULL_VOTE
            alive = kept
            if not alive:
                break
        for i in range(alive):
            passed[count], scores[count] = indices[i], totals[i]
            count += 1
    return passed[:count], scores[:count] / FULL_VOTE
