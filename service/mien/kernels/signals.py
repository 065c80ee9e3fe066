"""What is read from a face about twelve times a second: its mouth, and whether it has changed."""

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import inlined, kernel

# What `read_face` returns. Lengths are shares of the face's height, and shades are shares of its mean brightness.
GAP, LIPS, WIDTH, JAW, SMILE, SHADE, CONTRAST, BROWS, EYES, YAW, PITCH, HEIGHT = range(12)
_MOUTH, _MOVING = CONTRAST + 1, PITCH + 1
# What `describe_motion` returns.
FEATURES = 2 * _MOVING + 6

_RECENT_S = 0.4
_BLOCK, _NOISE, _USUAL_CONTRAST = 4, 2.5, 28


@inlined
def _shade(grey: Array, x: float, y: float) -> float:
    x, y = min(max(x, 0.0), grey.shape[1] - 1.0), min(max(y, 0.0), grey.shape[0] - 1.0)
    left, top = min(max(int(x), 0), grey.shape[1] - 1), min(max(int(y), 0), grey.shape[0] - 1)
    right, bottom, across = min(left + 1, grey.shape[1] - 1), min(top + 1, grey.shape[0] - 1), x - left
    upper = grey[top, left] * (1 - across) + grey[top, right] * across
    lower = grey[bottom, left] * (1 - across) + grey[bottom, right] * across
    return upper + (lower - upper) * (y - top)


@inlined
def _mean(values: Array, points: tuple[int, ...]) -> float:
    total = 0.0
    for point in points:
        total += values[point]
    return total / len(points)


@kernel
def read_face(grey: Array, shrink: int, shape: Array, yaw: float, pitch: float) -> Array:
    """Of iBUG's landmarks, in a picture that is `shrink` times smaller than they suppose."""
    x, y = (shape[:, 0] + 0.5) / shrink - 0.5, (shape[:, 1] + 0.5) / shrink - 0.5
    # Lengths are taken along the face's own upright, which turning the head does not shorten.
    down_x, down_y = x[8] - x[27], y[8] - y[27]
    height = np.hypot(down_x, down_y) + 1e-6
    down_x, down_y = down_x / height, down_y / height
    down, right = (x * down_x + y * down_y) / height, (x * down_y - y * down_x) / height
    face = np.empty(HEIGHT + 1)
    face[GAP] = _mean(down, (65, 66, 67)) - _mean(down, (61, 62, 63))
    face[LIPS] = _mean(down, (56, 57, 58)) - _mean(down, (50, 51, 52))
    face[WIDTH] = right[54] - right[48]
    face[JAW] = _mean(down, (56, 57, 58)) - _mean(down, (31, 33, 35))
    face[SMILE] = _mean(down, (48, 54)) - _mean(down, (31, 33, 35))
    face[BROWS] = _mean(down, (36, 39, 42, 45)) - _mean(down, (19, 20, 23, 24))
    face[EYES] = _mean(down, (40, 41, 46, 47)) - _mean(down, (37, 38, 43, 44))
    face[YAW], face[PITCH], face[HEIGHT] = yaw, pitch, height * shrink

    # The teeth, the tongue and the dark between the lips show motion that the landmarks miss.
    centre_x, centre_y = _mean(x, (61, 63, 65, 67)), _mean(y, (61, 63, 65, 67))
    inner = squares = whole = 0.0
    for row in range(-7, 8):
        for column in range(-2, 3):
            along, across = 0.015 * row * height, 0.12 * column * face[WIDTH] * height
            shade = _shade(
                grey, centre_x + along * down_x + across * down_y, centre_y + along * down_y - across * down_x
            )
            whole += shade / 75
            if abs(row) <= 3:
                inner, squares = inner + shade / 35, squares + shade * shade / 35
    face[SHADE], face[CONTRAST] = inner / (whole + 8), np.sqrt(max(squares - inner * inner, 0.0)) / (whole + 8)
    return face


@kernel
def describe_motion(face: Array, memory: Array, elapsed: float) -> Array:
    """How a face differs from the last one and from those of late. These are `memory`'s two rows, which it updates."""
    features, share = np.empty(FEATURES), 1 - np.exp(-elapsed / _RECENT_S)
    units = 0.02, 0.02, 0.02, 0.02, 0.02, 0.05, 0.05, 0.02, 0.02, 4.0, 4.0
    for index in range(_MOVING):
        features[index] = np.arcsinh((face[index] - memory[0, index]) / units[index])
        features[_MOVING + index] = np.arcsinh((face[index] - memory[1, index]) / units[index])
        if index > LIPS:  # which way the rest moves is one speaker's habit
            features[index], features[_MOVING + index] = abs(features[index]), abs(features[_MOVING + index])
        memory[0, index] = face[index]
        memory[1, index] += share * (face[index] - memory[1, index])
    rest = features[2 * _MOVING :]
    rest[0], rest[1] = np.arcsinh(face[GAP] / 0.04), 10 * elapsed - 1
    rest[2], rest[3] = min(40 / face[HEIGHT], 2.0), abs(face[YAW]) / 45
    rest[4], rest[5] = abs(features[GAP]), np.abs(features[:_MOUTH]).mean()
    return features


@kernel
def step_gru(inputs: Array, recurrent: Array, output: Array, features: Array, state: Array) -> float:
    """One step of a GRU, which updates `state`, and its logit. Each matrix has its biases as a last row."""
    size = len(state)
    given, kept = inputs[-1].copy(), recurrent[-1].copy()
    for row in range(len(features)):
        for gate in range(3 * size):
            given[gate] += features[row] * inputs[row, gate]
    for row in range(size):
        for gate in range(3 * size):
            kept[gate] += state[row] * recurrent[row, gate]
    logit = output[-1]
    for unit in range(size):
        reset = 1 / (1 + np.exp(-given[unit] - kept[unit]))
        keep = 1 / (1 + np.exp(-given[size + unit] - kept[size + unit]))
        new = 2 / (1 + np.exp(-2 * (given[2 * size + unit] + reset * kept[2 * size + unit]))) - 1
        state[unit] = new + keep * (state[unit] - new)
        logit += output[unit] * state[unit]
    return logit


@inlined
def _remove(vector: Array, direction: Array) -> None:
    along, length = np.float32(0), np.float32(1e-6)
    for index in range(len(vector)):
        along += vector[index] * direction[index]
        length += direction[index] * direction[index]
    for index in range(len(vector)):
        vector[index] -= along / length * direction[index]


@kernel
def deformation(before: Array, after: Array) -> float:
    """The change between two square crops that no flat picture could make, by moving, fading or blurring.

    It is that of the block which changed most, less the codec's noise, which is everywhere. The unit is a grey level
    at a usual contrast.
    """
    side = len(before) - 2
    both = (before + after) / np.float32(2)
    causes = np.empty((11, side * side), np.float32)
    for row in range(side):
        for column in range(side):
            y, x, at = row + 1, column + 1, row * side + column
            slope_x, slope_y = both[y, x + 1] - both[y, x - 1], both[y + 1, x] - both[y - 1, x]
            causes[0, at], causes[1, at], causes[2, at], causes[3, at] = 1, both[y, x], slope_x, slope_y
            causes[4, at], causes[5, at] = slope_x * x, slope_x * y
            causes[6, at], causes[7, at] = slope_y * x, slope_y * y
            causes[8, at] = both[y, x + 1] + both[y, x - 1] - 2 * both[y, x]
            causes[9, at] = both[y + 1, x] + both[y - 1, x] - 2 * both[y, x]
            causes[10, at] = after[y, x] - before[y, x]
    for cause in range(10):  # least squares, by Gram-Schmidt
        for later in range(cause + 1, 11):
            _remove(causes[later], causes[cause])
    energies = np.zeros(((side - 1) // _BLOCK + 1, (side - 1) // _BLOCK + 1))
    for row in range(side):
        for column in range(side):
            energies[row // _BLOCK, column // _BLOCK] += causes[10, row * side + column] ** 2
    changes, contrast = np.sqrt(energies) / _BLOCK, np.sqrt((causes[1] ** 2).mean()) + 4
    return (changes.max() - _NOISE * np.median(changes)) * np.sqrt(_USUAL_CONTRAST / contrast)
