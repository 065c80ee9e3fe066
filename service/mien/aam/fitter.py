"""From start shapes to fitted faces: two ridge stages, the search, and the measures of the result."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mien.aam.quality import ErrorMeter, Errors
from mien.aam.start import Starts
from mien.bundle import Bundle
from mien.effort import expect
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.appearance import Appearance
from mien.kernels.backend import CPU, Backend, Fit
from mien.kernels.fit import EVALUATIONS, PATCH, FitModel, Signing
from mien.kernels.gradients import Ridge
from mien.kernels.search import Search

_SECONDS_A_FACE = 0.0006  # with the classifiers that follow


class Fits(NamedTuple):
    shapes: Array  # (n, landmarks, 2) in image pixels
    features: Array  # (n, 2 × landmarks + modes) the polar landmarks, then the appearance coefficients
    quality: Array  # (n, 4) see `mien.kernels.fit`
    signatures: Array  # (n, length) if they were asked for
    errors: Sequence[Errors] = ()  # likewise
    head_angles: Array | None = None  # (n, 3) if the 2.5D model searched too

    @property
    def coefficients(self) -> Array:
        return self.features[:, 2 * self.shapes.shape[1] :]


def load_fit_model(bundle: Bundle) -> FitModel:
    ridge, appearance, search, signing = map(bundle.arrays, ("ridge", "appearance", "search", "signing"))
    return FitModel(Ridge(**ridge), Appearance(**appearance), Search(**search), Signing(**signing))


class Fitter:
    def __init__(self, bundle: Bundle, backend: Backend = CPU, searching: bool = True) -> None:
        model = load_fit_model(bundle)
        self.appearance, self.search = model.appearance, model.plan
        if not searching:
            model = model._replace(plan=model.plan._replace(settings=0 * model.plan.settings))
        self._bundle, self._model = bundle, model
        self._fits: dict[str, Fit] = {"simplex": backend.fitter(model)}

    def __call__(
        self, picture: Pyramid, starts: Starts, sign: bool = False, optimizer: str = "simplex", measure: bool = False
    ) -> Fits:
        """`sign` asks for the signatures, and `measure` for the errors."""
        expect(_SECONDS_A_FACE * len(starts.shapes))
        fit, patches = self._fits.get(optimizer) or self._load(optimizer), picture.crops(starts.frames, PATCH)
        shapes, features, quality, signatures = fit(patches, starts.frames, starts.shapes, sign)
        fits = Fits(shapes, features, quality, signatures)
        if not measure:
            return fits
        return fits._replace(errors=list(map(self._meter, patches, starts.frames, shapes, fits.coefficients)))

    def _load(self, optimizer: str) -> Fit:
        # Imported here, because declaring its kernels takes time that the default optimiser need not spend.
        from mien.aam.optimisers import fit_with_optimiser

        return self._fits.setdefault(optimizer, fit_with_optimiser(optimizer, self._model, self._bundle))

    @cached_property
    def _meter(self) -> ErrorMeter:
        return ErrorMeter(self.appearance)


def evidence(starts: Starts, fits: Fits) -> Array:
    """What speaks for and against each fit, as (n, 7)."""
    guesses = starts.face_logits[:, None], starts.log_errors[:, None], starts.turns**2
    return np.concatenate([*guesses, fits.quality[:, :EVALUATIONS]], 1)
