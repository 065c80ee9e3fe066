"""The 2.5D model at work: depths and angles for fitted shapes, and its own search."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mien.bundle import Bundle
from mien.geometry import Array, affine_degrees, affine_side, apply, compose, square_affine
from mien.imaging.pyramid import Pyramid
from mien.kernels.affines import into_patch
from mien.kernels.appearance import similarity
from mien.kernels.backend import CPU, Backend, SearchHeads
from mien.kernels.head import POSE, ROLL, Head, lift, place
from mien.kernels.head_search import HeadSearch

# The search's crop is wider than a start's affine, which a profile fills to the edge.
SIDE, _WIDER = 80, square_affine(0, 0, 1.25)


class HeadFits(NamedTuple):
    shapes: Array  # (n, landmarks, 2) in image pixels
    depths: Array  # (n, landmarks) in image pixels toward the camera, zero at the centroid
    angles: Array  # (n, 3) yaw, pitch and roll in degrees
    similarities: Array  # (n,) of the textures, over the visible triangles
    evaluations: Array  # (n,)


TETHERED = HeadSearch(np.array([6, 6, 3, 1, 1, 0.6, *[1] * 10]), budget=80, first_step=0.1, pull=2.0)


def head_affines(affines: Array) -> Array:
    """The affines of the search's crops, given those that are aligned to the shapes."""
    return compose(affines, _WIDER)


class HeadFitter:
    def __init__(self, bundle: Bundle, backend: Backend = CPU, plan: HeadSearch = TETHERED) -> None:
        self.head, self._backend = Head(**bundle.arrays("head")), backend
        self._geometry = self.head.mean_shape, self.head.shape_basis, self.head.slides
        self.plan = plan._replace(limits=np.array(plan.limits[: POSE + len(self.head.shape_basis)], np.float32))

    def lift(self, shapes: Array) -> tuple[Array, Array]:
        """The depths and angles, as in `HeadFits`, that best explain (n, landmarks, 2) shapes."""
        parameters, points = lift(*self._geometry, self.head.noise, np.ascontiguousarray(shapes, np.float32))
        return _depths(points), _angles(parameters)

    def search(self, picture: Pyramid, affines: Array, shapes: Array) -> HeadFits:
        """Move one or more fitted shapes as the model moves toward the picture. What it cannot express is kept."""
        affines = head_affines(affines)
        inside = np.stack([into_patch(*pair, SIDE) for pair in zip(affines, shapes, strict=True)]).reshape(shapes.shape)
        origins, points = lift(*self._geometry, self.head.noise, inside)
        rests = inside - points[..., :2]
        found, correlations, evaluations = self._search(
            picture.crops(affines, SIDE), origins, rests.reshape(len(rests), -1)
        )
        points = np.stack([place(*self._geometry, parameters) for parameters in found])
        found[:, ROLL] += affine_degrees(affines)
        return HeadFits(
            shapes=apply(affines, (points[..., :2] + rests + 0.5) / SIDE - 0.5),
            depths=_depths(points) * affine_side(affines)[:, None] / SIDE,
            angles=_angles(found),
            similarities=np.array([similarity(correlation) for correlation in correlations]),
            evaluations=evaluations.astype(int),
        )

    @cached_property
    def _search(self) -> SearchHeads:
        """Made resident at the first search, since most models only lift."""
        return self._backend.head_searcher(self.head, self.plan, SIDE)


def _depths(points: Array) -> Array:
    return points[..., 2] - points[..., 2].mean(-1, keepdims=True)


def _angles(parameters: Array) -> Array:
    angles = parameters[:, : ROLL + 1].copy()
    angles[:, :ROLL] = angles[:, :ROLL].clip(-90, 90)
    angles[:, ROLL] = (angles[:, ROLL] + 180) % 360 - 180
    return angles
