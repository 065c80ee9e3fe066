"""Builds the blendshapes' rig: `heads3d`'s expressions, on neutral faces as the product itself fits them."""

import numpy as np

from mien.aam.blendshapes import FITTED, kind_of
from mien.faces import Faces
from mien.geometry import Array
from mien.kernels.blendshapes import Rig, fit_rig
from mien.kernels.head import POSE, rotation
from mien.landmarks import JAW
from mien.pipeline.model import Model
from mien.pipeline.options import Options
from mien.training.appearance import principal_components
from mien.training.data import Data
from mien.training.examples import locate
from mien.training.head import scan_units
from mien.training.settings import RIG

_ROUNDS, _NONE = 4, np.empty(0, np.float32)


def neutral_faces(data: Data, model: Model) -> Faces:
    """Well-fitted ones that are model-labelled as neutral, or were posed so."""
    samples = [sample for name, most in RIG.sets.items() for sample in data.load("train", name)[:most]]
    found, options = [], Options(fields=frozenset({"expression"}))
    for sample, starts in locate(model.finder, samples + [each.mirrored() for each in samples if not each.is_crop]):
        face = model.read_eyes(sample.picture, model.run(sample.picture, starts, options))
        posed = sample.set == "pointing04" or sample.expression == "neutral"
        if face.confidences[0] > 0.5 and (posed or face.labels[0]["expression"].scores["neutral"] > RIG.neutral):
            found.append(face)
    return Faces.joined(*found)


def train_rig(faces: Faces, heads: dict[str, Array]) -> Rig:
    """The scans' landmarks are not quite iBUG's, so their mean and identity modes are only a first guess."""
    mean, units = scan_units(heads)
    expressions = (expressions_of(heads) * units).reshape(len(FITTED), -1)
    identities = (heads.get("identity", heads["expression"])[: RIG.identities] * units).reshape(-1, mean.size)
    for _ in range(_ROUNDS):
        rig = _rig(mean, identities, np.empty((0, 0)))
        fits = [
            fit_rig(rig, rig.mean_shape, 1.0, *face, _NONE) for face in zip(faces.shapes, faces.angles, strict=True)
        ]
        parameters, differences = map(np.array, zip(*fits, strict=True))
        explained = parameters[:, POSE:] @ rig.basis
        misses = (differences - explained).reshape(len(fits), -1, 3)
        # A view says nothing of depth along its own line of sight, so each landmark moves to where all views agree.
        seen = np.mean([view.T @ view for view in (rotation(pose)[:2] for pose in parameters)], 0)
        mean = mean + explained.mean(0) + (misses.mean(0) @ np.linalg.inv(seen + 1e-3 * np.eye(3))).ravel()
        modes, deviations = principal_components(differences - differences.mean(0), min(RIG.identities, len(fits) - 1))
        identities = deviations[:, None] * modes
    return _rig(mean, np.vstack([identities, expressions]), _precision())


def expressions_of(heads: dict[str, Array]) -> Array:
    """The offsets of each of `FITTED`. One that ARKit does not split is the sum of both sides."""
    names = [name.replace("_L", "Left").replace("_R", "Right") for name in heads["expression_names"].tolist()]
    parts = ([each in (name, f"{name}Left", f"{name}Right") for each in names] for name in FITTED)
    return np.array([heads["expression"][rows].sum(0) for rows in parts])


def _rig(mean: Array, basis: Array, precision: Array) -> Rig:
    mean, basis, precision = (np.ascontiguousarray(part, np.float32) for part in (mean, basis, precision))
    return Rig(mean, basis, np.array(JAW, np.int32), precision)


def _precision() -> Array:
    """The two sides of a face mostly move together."""
    kinds = np.array([kind_of(name) for name in FITTED])
    spreads = np.array([RIG.spreads.get(kind, RIG.usual_spread) for kind in kinds])
    together = (kinds[:, None] == kinds) * ~np.isin(kinds, ["jaw", "mouth", "eyeBlink"]) * RIG.symmetry
    return np.linalg.inv(np.outer(spreads, spreads) * np.maximum(together, np.eye(len(kinds))))
