"""Faces in colour: from coefficients alone, or over a picture as its synthesis or an avatar."""

from typing import NamedTuple

import numpy as np

from mien.aam.synthesis import synthesise
from mien.geometry import Array, bounding_boxes, box_centres
from mien.imaging.mesh import Region
from mien.kernels.appearance import Appearance, to_tangent_space

_SIDE, _MODE_SIDE, _SPAN = 256, 160, 0.72
_BACKGROUND, _BRIGHTNESS, _CONTRAST = 48, 140, 38
# Further from the mean than this many deviations, a shape is only a tangle.
_WILDEST = 10
_AVATAR_SEED = 0
# The share of the shape's variance that an avatar's texture does not try to follow.
_AVATAR_SLACK = 0.002


class Colour(NamedTuple):
    """A finer texture than the fit's, in RGB or grey, that follows the same coefficients. It has unit contrast."""

    mean: Array  # (pixels, channels)
    basis: Array  # (modes, pixels × channels) int8
    gains: Array  # (modes,) what a unit of the basis is worth, per standard deviation
    layout: Array  # (height, width) the pixel at, or else nearest to, each place of the texture as a picture
    points: Array  # (landmarks, 2) in that picture


class Painter:
    def __init__(self, appearance: Appearance, colour: Colour, triangles: Array) -> None:
        self._appearance, self._colour, self._triangles = appearance, colour, triangles
        self._basis = colour.gains[:, None] * colour.basis
        # The likeliest coefficients for a shape give an avatar its teeth and its shading. What the shape leaves open
        # is taken from one made-up person, so nothing of the real texture shows.
        moves = appearance.deviations[:, None] * appearance.shape_basis / appearance.shape_weight
        gram = moves @ moves.T
        self._from_shape = np.linalg.solve(gram + _AVATAR_SLACK * np.trace(gram) * np.eye(len(gram)), moves)
        stranger = np.random.default_rng(_AVATAR_SEED).normal(size=len(gram))
        self._stranger = stranger - self._from_shape @ (stranger @ moves)

    def portrait(self, coefficients: Array, side: int = _SIDE) -> Array:
        """The face on a plain ground, as a square RGB picture."""
        coefficients = coefficients.clip(-_WILDEST, _WILDEST)
        box = bounding_boxes(self._appearance.mean_shape.reshape(-1, 2))
        shape = (synthesise(self._appearance, coefficients)[0] - box_centres(box)) * _SPAN * side / box[2:].max()
        canvas = np.full((side, side, 3), _BACKGROUND, np.uint8)
        if region := Region(canvas, shape + (side - 1) / 2):
            self._paint(region, _BRIGHTNESS + _CONTRAST * self._texture(coefficients))
        return canvas

    def modes(self, count: int) -> Array:
        """A row of portraits for each of the leading modes (as the thesis's figure 4.5)."""
        modes = np.eye(len(self._basis))[: max(count, 1)]
        rows = [[self.portrait(amount * mode, _MODE_SIDE) for amount in np.linspace(-3, 3, 5)] for mode in modes]
        return np.vstack([np.hstack(row) for row in rows])

    def repaint(self, canvas: Array, shape: Array, coefficients: Array | None) -> None:
        """Cover a face in an RGB picture with its synthesis, or with the avatar if there are no coefficients."""
        if not (region := Region(canvas, shape)):
            return
        if coefficients is None:
            aligned = to_tangent_space(shape.astype(np.float32).ravel(), self._appearance.mean_shape)
            coefficients = self._stranger + self._from_shape @ (aligned - self._appearance.mean_shape)
            texture = self._texture(coefficients.clip(-_WILDEST, _WILDEST))
            paler = (texture + texture.mean(1, keepdims=True)) / 2  # the skin's colour comes from the picture
            self._paint(region, _BRIGHTNESS + _CONTRAST * paler, relit=True)
        else:  # the coefficients know nothing of exposure and tint, so those come from the picture (4.1.3)
            mean, deviation = region.colours()
            texture = self._texture(coefficients)
            texture = texture - texture.mean(0)
            grey = texture.mean(1, keepdims=True)
            colourfulness = min(np.ptp(mean) / (mean.mean() + 1), _CONTRAST / _BRIGHTNESS)
            self._paint(region, (mean + deviation * grey) * (1 + colourfulness * (texture - grey)))

    def _texture(self, coefficients: Array) -> Array:
        mean = self._colour.mean
        return np.broadcast_to(
            mean + (coefficients.astype(np.float32) @ self._basis).reshape(mean.shape), (len(mean), 3)
        )

    def _paint(self, region: Region, levels: Array, relit: bool = False) -> None:
        picture = levels.clip(0, 255).astype(np.uint8).take(self._colour.layout, 0)
        region.paint(picture, self._colour.points, self._triangles, relit)
