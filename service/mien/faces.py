"""The one record of a picture's faces."""

from typing import Self

import numpy as np

from mien.geometry import Array


class Faces:
    """Columns with a row for each face. Every step of the pipeline returns it with more of them."""

    # Found:
    shapes: Array  # (n, landmarks, 2) in image pixels
    affines: Array  # (n, 2, 3) aligned to the shapes
    face_logits: Array  # (n,) is there a face in the start network's crop?
    log_errors: Array  # (n,) how far off that network expects to be
    turns: Array  # (n, 2) its guess at yaw and pitch
    scores: Array  # (n,) the probability that each is a real face
    tracks: Array  # (n,) in a stream, the track in whose place each was found, or 0
    # Fitted:
    patch_affines: Array  # (n, 2, 3) of the patches that were searched
    aam_shapes: Array  # the shapes that the coefficients describe, before any 2.5D search or smoothing
    features: Array  # (n, 2 × landmarks + modes) the polar landmarks, then the appearance coefficients
    quality: Array  # (n, 4) with the columns that `mien.kernels.fit` names
    embeddings: Array  # (n, length) if they were asked for
    confidences: Array  # (n,)
    angles: Array  # (n, 3) yaw, pitch and roll in degrees
    # With their eyes read. What is unknown is NaN:
    irises: Array  # (n, 2, 2)
    openness: Array  # (n, 2) from 0 to 1
    gazes: Array  # (n, 2) yaw and pitch in degrees
    # Described:
    descriptors: Array  # (n, length)
    decisions: Array  # (n,) dictionaries of each classifier's calibrated logits, or years
    labels: Array  # (n,) dictionaries of what those mean
    blendshapes: Array  # (n,) dictionaries of amounts by name
    # For class-specific models:
    patches: Array  # (n, side, side) grey
    patch_shapes: Array  # (n, 2 × landmarks) in their pixels

    def __init__(self, **columns: Array) -> None:
        self.__dict__ = columns

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, rows: Array | list[int] | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def having(self, **columns: Array) -> Self:
        return type(self)(**vars(self) | columns)

    def first(self, count: int) -> Self:
        return self if len(self) <= count else self[:count]

    def joined(self, *others: Self) -> Self:
        first, *rest = groups = [group for group in (self, *others) if len(group)] or [self]
        if not rest:
            return first
        return type(self)(**{name: np.concatenate([vars(group)[name] for group in groups]) for name in vars(first)})

    @property
    def coefficients(self) -> Array:
        return self.features[:, 2 * self.shapes.shape[1] :]

    @property
    def svm_inputs(self) -> Array:
        return np.concatenate([self.features, self.descriptors], 1)
