"""The CUDA source for one model: its sizes as constants, then the kernels."""

from importlib import resources
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels import appearance, fit, gradients, head, head_search, search, simplex
from mien.kernels.fit import PATCH, FitModel
from mien.kernels.head import Head
from mien.kernels.head_search import HeadSearch
from mien.kernels.svm import Svm

THREADS = 256
OPTIONS = ("--std=c++17",)

_C_TYPES = {"f4": "float", "i1": "signed char", "u2": "unsigned short", "i4": "int", "i8": "long long"}


class Program(NamedTuple):
    """A kernel that takes the addresses of `arrays`, then a buffer per input and per output, with a row to a face."""

    kernel: str
    source: str
    arrays: list[Array]
    inputs: list[np.dtype]
    outputs: list[np.dtype]


def fit_program(model: FitModel) -> Program:
    ridge, plan, (modes, pixels) = model.ridge, model.plan, model.appearance.texture_basis.shape
    shape, embedding = len(model.appearance.mean_shape), len(model.embedder.offsets)
    sizes = {
        "SHAPE": shape,
        "MODES": modes,
        "PIXELS": pixels,
        "RIDGE_POINTS": len(ridge.points),
        "RIDGE_STAGES": ridge.moves.shape[0],
        "RIDGE_MOVES": ridge.moves.shape[1],
        "AXES": len(plan.shape_moves),
        "SEARCH_PIXELS": len(plan.corners),
        "SEARCH_MODES": len(plan.texture_basis),
        "EMBEDDING": embedding,
    }
    shared = _constants(gradients, appearance, simplex, search, fit)
    structs, arrays = _structs("FitModel", model._asdict())
    source = _source(shared | sizes, structs, "linear", "gradients", "warp", "appearance", "simplex", "search", "fit")
    inputs = [np.dtype((np.uint8, (PATCH, PATCH))), _floats(2, 3), _floats(shape // 2, 2)]
    outputs = [_floats(shape // 2, 2), _floats(shape + modes), _floats(fit.QUALITIES), _floats(embedding)]
    return Program("fit_patches", source, arrays, inputs, outputs)


def head_program(model: Head, plan: HeadSearch, side: int) -> Program:
    shape, parameters = 2 * len(model.mean_shape) // 3, _floats(head.POSE + len(model.shape_basis))
    sizes = {
        "PATCH": side,
        "SHAPE": shape,
        "SLIDES": len(model.slides),
        "PIXELS": len(model.corners),
        "HEAD_MODES": len(model.shape_basis),
        "TEXTURE_ONLY": len(model.texture_only),
        "MODES": max(len(model.texture_only), 1),  # C++ has no empty arrays
        "AXES": len(plan.limits),
    }
    shared = _constants(appearance, simplex, head, head_search)
    structs, arrays = _structs("HeadModel", model._asdict() | plan._asdict())
    source = _source(shared | sizes, structs, "linear", "warp", "simplex", "head", "head_search")
    inputs = [np.dtype((np.uint8, (side, side))), parameters, _floats(shape)]
    return Program("search_heads", source, arrays, inputs, [parameters, _floats(), _floats()])


def svm_program(svm: Svm) -> Program:
    sizes = {"FEATURES": len(svm.mean), "VECTORS": len(svm.vectors), "OUTPUTS": len(svm.bias)}
    structs, arrays = _structs("Svm", svm._asdict())
    source = _source(sizes, structs, "linear", "svm")
    return Program("decide", source, arrays, [_floats(len(svm.mean))], [_floats(len(svm.bias))])


def _structs(name: str, parts: dict[str, Any]) -> tuple[str, list[Array]]:
    """A struct with the same names as a named tuple, and the arrays whose addresses fill it. Numbers are constants."""
    inner, members, arrays = "", "", []
    for field, value in parts.items():
        if isinstance(value, tuple):
            source, own = _structs(type(value).__name__, value._asdict())  # type: ignore[attr-defined]
            inner += source
            members += f"    {type(value).__name__} {field};\n"
            arrays += own
        elif isinstance(value, np.ndarray):
            members += f"    const {_C_TYPES[value.dtype.str[1:]]}* {field};\n"
            arrays.append(value)
        else:
            members += f"    static constexpr {'int' if isinstance(value, int) else 'float'} {field} = {value};\n"
    return f"{inner}struct {name} {{\n{members}}};\n", arrays


def _constants(*modules: ModuleType) -> dict[str, int | float]:
    return {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if name.isupper() and isinstance(value, int | float) and not name.startswith("_")
    }


def _floats(*shape: int) -> np.dtype:
    return np.dtype((np.float32, shape))


def _source(constants: dict[str, int] | dict[str, int | float], structs: str, *files: str) -> str:
    lines = [
        f"constexpr {type(value).__name__} {name} = {value};"
        for name, value in ({"THREADS": THREADS} | constants).items()
    ]
    return "\n".join(
        [*lines, structs, *((resources.files(__package__) / f"{name}.cu").read_text("utf-8") for name in files)]
    )
