"""A finished model as the teacher of its successor, where there is no GPU for the large ones."""

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor

from mien.bundle import Bundle
from mien.classifiers.attributes import ATTRIBUTES
from mien.geometry import Array, affine_side, compose, overlaps, square_affine
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import CPU
from mien.kernels.boxes import face_boxes
from mien.kernels.svm import Svm, decide
from mien.landmarks import MIRRORED
from mien.pipeline.model import Model
from mien.training.classifiers import PORTABLE
from mien.training.networks.faces import BOXED, LEAST_OVERLAP, FaceTable, PseudoLabels
from mien.training.networks.trait_teacher import AGE_STEPS
from mien.training.progress import progress

_VIEWS = square_affine(0, 0.015, 0.96, 3), square_affine(0, -0.015, 1.05, -3)
_LEAST_LOGIT = -4
# The scale of an age's logistic spread, in years: at birth, and what each year adds.
_SPREAD, _SPREAD_A_YEAR = 1.0, 0.085


def pseudo_labels(faces: FaceTable, bundle: Bundle) -> PseudoLabels:
    """The mean of whole fits to several views of each face and of its mirror image, which beats any one of them."""
    model, pseudo = Model(bundle, ATTRIBUTES), faces.pseudo
    firsts = np.searchsorted(faces.owners, np.arange(len(faces.samples) + 1))

    def fit(picture: Pyramid, shapes: Array) -> tuple[Array, Array]:
        views = (compose(faces.align(shapes), view) for view in _VIEWS)
        fits = [model.fitter(picture, model.finder.start(picture, view, passes=1)) for view in views]
        return np.mean([each.shapes for each in fits], 0), np.mean([each.turns for each in fits], 0)

    def label(index: int) -> None:
        sample, which = faces.samples[index], np.arange(*firsts[index : index + 2])
        if not len(which := which[faces.clear[which]]):
            return
        picture, boxed, finder = sample.picture, sample.set in BOXED, model.finder
        starts = finder.start(picture, faces.box_affines[which]) if boxed else finder.in_crop(picture)

        def mirror(shapes: Array) -> Array:
            return (shapes[:, MIRRORED] * (-1, 1) + (picture.width - 1, 0)).astype(np.float32)

        straight, angles = fit(picture, starts.shapes)
        mirrored, mirrored_angles = fit(Pyramid(picture.pixels[:, ::-1].copy()), mirror(starts.shapes))
        pseudo.shapes[which] = shapes = (straight + mirror(mirrored)) / 2
        pseudo.angles[which] = (angles + mirrored_angles * (-1, 1)) / 2
        found = starts.face_logits > _LEAST_LOGIT
        if boxed:
            found &= overlaps(face_boxes(shapes), faces.boxes[which]).diagonal() >= LEAST_OVERLAP
        apart = 2 * np.linalg.norm(straight - shapes, axis=2).mean(1) / affine_side(starts.affines)
        pseudo.uncertainties[which] = np.where(found, apart, np.inf)

    Parallel(-1, require="sharedmem", batch_size=256)(
        map(delayed(label), progress(range(len(firsts) - 1), "Labelling"))
    )
    faces.keep_true_landmarks()
    return pseudo


class TraitAnswers:
    """What a trait teacher would say of some crops, from the descriptor and the SVMs that read it alone."""

    def __init__(self, bundle: Bundle) -> None:
        self._network = CPU.network(bundle.network("descriptor"))
        self._svms = [Svm(**bundle.arrays(PORTABLE + name)) for name in ATTRIBUTES]

    def __call__(self, crops: Tensor) -> Tensor:
        (descriptors,) = self._network(crops.round().byte().cpu().numpy())
        features = np.pad(descriptors, ((0, 0), (len(self._svms[0].mean) - descriptors.shape[1], 0)))
        genders, ages, expressions = (decide(svm, features) for svm in self._svms)
        years = ages[:, :1]
        past = (years - AGE_STEPS) / (_SPREAD + _SPREAD_A_YEAR * years.clip(0))
        outputs = np.hstack([np.diff(genders), (years - 30) / 10, past, expressions], dtype=np.float32)
        return torch.from_numpy(outputs).to(crops.device)
