import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien.kernels.simplex import nelder_mead
from numba import njit
from scipy.optimize import minimize


@njit
def rosenbrock(x, _=None):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


@njit
def himmelblau(x, _=None):
    return (x[0] ** 2 + x[1] - 11) ** 2 + (x[0] + x[1] ** 2 - 7) ** 2


@njit
def rastrigin(x, _=None):
    """Rugged enough to make the simplex shrink."""
    return np.sum(x**2 + 10 - 10 * np.cos(2 * np.pi * x))


@njit
def bowl(x, centre):
    return np.sum((x - centre) ** 2)


@pytest.mark.parametrize(("function", "size"), [(rosenbrock, 2), (rosenbrock, 5), (himmelblau, 2), (rastrigin, 3)])
@pytest.mark.parametrize("seed", range(3))
def test_takes_the_same_steps_as_scipy(function, size, seed):
    simplex = np.random.default_rng(seed).normal(0, 2, (size + 1, size))
    settings = {"initial_simplex": simplex, "xatol": np.inf, "fatol": 1e-8, "maxfev": 5000}
    expected = minimize(function, simplex[0], method="Nelder-Mead", options=settings)
    best, value, evaluations = nelder_mead(function, 0, simplex.copy(), 5000, 1e-8)
    assert evaluations == expected.nfev
    assert best == pytest.approx(expected.x, abs=1e-5)
    assert value == pytest.approx(expected.fun, abs=1e-8)


@given(st.integers(1, 12), st.integers(0, 200), st.integers(0, 1000))
def test_keeps_to_its_budget_and_never_ends_worse(size, budget, seed):
    rng = np.random.default_rng(seed)
    simplex, centre = rng.normal(size=(size + 1, size)), rng.normal(size=size)
    best, value, evaluations = nelder_mead(bowl, centre, simplex.copy(), budget, 0.0)
    assert value == pytest.approx(bowl(best, centre))
    assert value <= min(bowl(vertex, centre) for vertex in simplex) + 1e-12
    assert evaluations <= max(budget, 1) + size + 1
