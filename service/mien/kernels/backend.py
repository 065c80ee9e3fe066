"""Where a model's heavy work runs. This one is the CPU; `mien.kernels.cuda` has the other."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, TypeAlias

from mien.geometry import Array
from mien.kernels.fit import FitModel, fit_patches
from mien.kernels.head import Head
from mien.kernels.head_search import HeadSearch, search_heads
from mien.kernels.network import Network
from mien.kernels.svm import Svm, decide

Infer: TypeAlias = Callable[[Array], Sequence[Array]]
Fit: TypeAlias = Callable[[Array, Array, Array, bool], Sequence[Array]]
SearchHeads: TypeAlias = Callable[[Array, Array, Array], Sequence[Array]]
Decide: TypeAlias = Callable[[Array], Array]


class Backend:
    """Each method makes a part resident, and returns the function that runs it from any thread."""

    device: Literal["cpu", "cuda"] = "cpu"
    networks_device: Literal["cpu", "cuda"] = "cpu"
    failure: str | None = None  # why the device last failed, until it is known to work again

    def network(self, model: bytes, batched: bool = True) -> Infer:
        """`batched`: the inputs of different calls have one size, and so may be joined."""
        return Network(model)

    def fitter(self, model: FitModel) -> Fit:
        return partial(fit_patches, *model)

    def head_searcher(self, head: Head, plan: HeadSearch, side: int) -> SearchHeads:
        """`side` is that of the patches."""
        return partial(search_heads, head, plan)

    def svm(self, svm: Svm) -> Decide:
        return partial(decide, svm)


CPU = Backend()
