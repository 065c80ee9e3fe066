"""Matrix-vector products. numba's own need scipy's BLAS, whose threads and start-up time buy nothing at this size."""

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import kernel


@kernel
def dot(a: Array, b: Array) -> np.float32:
    total = np.float32(0)
    for index in range(len(a)):
        total += np.float32(a[index]) * b[index]
    return total


@kernel
def project(basis: Array, vector: Array) -> Array:
    """`basis @ vector`. Large bases are int8, since fetching them takes longer than multiplying them."""
    result = np.empty(len(basis), np.float32)
    for row in range(len(basis)):
        result[row] = dot(basis[row], vector)
    return result


@kernel
def add_combination(target: Array, amounts: Array, basis: Array) -> None:
    """`target += amounts @ basis`"""
    whole = len(amounts) - len(amounts) % 4
    for row in range(0, whole, 4):  # four rows at once save most of the loads and stores of `target`
        p, q, r, s = amounts[row], amounts[row + 1], amounts[row + 2], amounts[row + 3]
        if not (p or q or r or s):  # as at a simplex's first vertices
            continue
        first, second, third, fourth = basis[row], basis[row + 1], basis[row + 2], basis[row + 3]
        for index in range(len(target)):
            target[index] += p * first[index] + q * second[index] + r * third[index] + s * fourth[index]
    for row in range(whole, len(amounts)):
        amount, direction = amounts[row], basis[row]
        for index in range(len(target) if amount else 0):
            target[index] += amount * direction[index]


@kernel
def normal_equations(slopes: Array, errors: Array) -> tuple[Array, Array]:
    """The upper triangle of `slopes @ slopes.T`, a little damped since a row may be nil, and `slopes @ errors`."""
    upper, right = np.zeros((len(slopes), len(slopes))), np.empty(len(slopes))
    for row in range(len(slopes)):
        for column in range(row, len(slopes)):
            upper[row, column] = dot(slopes[row], slopes[column])
        upper[row, row] += 1e-4 * upper[row, row] + 1e-6
        right[row] = dot(slopes[row], errors)
    return upper, right


@kernel
def eliminate(upper: Array, right: Array, rows: int) -> None:
    """Gaussian elimination of the first unknowns of a symmetric system, which leaves a system in the others."""
    for row in range(rows):
        for below in range(row + 1, len(right)):
            share = upper[row, below] / upper[row, row]
            right[below] -= share * right[row]
            for column in range(below, len(right)):
                upper[below, column] -= share * upper[row, column]


@kernel
def substitute(upper: Array, right: Array, rows: int) -> None:
    """Puts the eliminated unknowns into `right`, which must hold the others."""
    for row in range(rows - 1, -1, -1):
        for column in range(row + 1, len(right)):
            right[row] -= upper[row, column] * right[column]
        right[row] /= upper[row, row]
