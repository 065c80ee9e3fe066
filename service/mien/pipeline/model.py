"""A resident model, and the one sequence that faces go through: find, fit, describe."""

from collections.abc import Collection, Sequence
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
from typing_extensions import TypedDict

from mien.aam.blendshapes import Blendshapes, NeutralFace, from_eyes
from mien.aam.eyes import EyeReader
from mien.aam.fitter import Fitter, evidence
from mien.aam.head import HeadFitter
from mien.aam.painter import Colour, Painter
from mien.aam.quality import ErrorMeter
from mien.bundle import Bundle
from mien.classifiers.attributes import ATTRIBUTES, Classifiers
from mien.classifiers.descriptor import Descriptor
from mien.classifiers.embedding import LENGTH, EmbeddingNetwork
from mien.classifiers.labels import sigmoid
from mien.errors import BadBundle, BadOption
from mien.faces import Faces
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import CPU, Backend
from mien.kernels.eyes import IRIS, with_lids
from mien.kernels.fit import EVALUATIONS
from mien.kernels.svm import Svm, decide
from mien.pipeline.finder import Finder
from mien.pipeline.options import Options
from mien.pipeline.outputs import DEFAULT_FIELDS, OUTPUTS
from mien.thesis.class_models import ClassModels, with_patches
from mien.thesis.optimisers import algorithm

# The 2.5D search's share in the yaw, by the SVM's yaw. They err in different ways, but geometry fails near profile.
_YAWS, _SHARES = (45, 60), (0.5, 0)


class Description(TypedDict):
    """`accuracy` is as measured, by test set. `parts` has each part's training data, and their terms."""

    name: str
    device: Literal["cpu", "cuda"]
    networks_device: Literal["cpu", "cuda"]
    landmarks: int
    coefficients: int
    triangles: list[tuple[int, int, int]]
    classifiers: list[str]
    fields: list[str]
    fields_on_request: list[str]
    accuracy: dict[str, Any]
    parts: dict[str, Any]


class Model:
    """Every part of a bundle, loaded once and shared by all threads."""

    def __init__(self, bundle: Bundle, disabled: Collection[str] = (), backend: Backend = CPU) -> None:
        self.bundle, self.name, self.backend = bundle, bundle.name, backend
        self.finder = Finder(bundle, backend)
        self.scheme = self.finder.start.scheme
        self.fitter = Fitter(bundle, backend.fitter)
        self.classifiers = Classifiers(bundle, disabled, backend)
        self._descriptor = Descriptor(bundle, backend)
        self.embedding_network = EmbeddingNetwork(bundle, backend) if bundle.has("embedding") else None
        own = len(self.fitter.model.embedder.offsets)
        self.embedding_lengths = (LENGTH, own) if self.embedding_network else (own, 0)  # the best, and any other
        self._confidence = Svm(**bundle.arrays("confidence"))
        self._class_models = {
            part: ClassModels.from_arrays(bundle.arrays(entry["class_models"]))
            for part, entry in bundle.manifest["classifiers"].items()
            if "class_models" in entry and part not in disabled
        }
        self._fitter_with = cache(lambda name: self.fitter.using(algorithm(name, bundle)))
        # A head that was built from the user's own profiles is in their scheme. Any other is in iBUG's.
        self.has_own_head = bundle.manifest.get("own_head", False)
        has = {"anatomy": self.scheme.known, "depth": bundle.has("head") and (self.has_own_head or self.scheme.known)}
        has["eyes"] = self.scheme.known and "pose" in self.classifiers.names
        has["blendshapes"] = has["eyes"] and "expression" in self.classifiers.names
        # The eye network's lids are the prebuilt model's. A user's may be drawn otherwise.
        self._follows_lids = bundle.has("eyes")
        self.abilities = {"angles", *self.classifiers.names, *(name for name, able in has.items() if able)}
        self._absent = {name for name, output in OUTPUTS.items() if output.needs not in (None, *self.abilities)}
        self._default_fields = frozenset(DEFAULT_FIELDS) - self._absent
        self._searches_head = bundle.manifest.get("fit") == "2.5d"
        if self._searches_head and not (has["depth"] and (self.has_own_head or self.scheme.is_ibug)):
            raise BadBundle(f"Model {self.name!r} has no 2.5D model of its own landmarks. Train it with profiles.")

    def fields(self, options: Options) -> frozenset[str]:
        if options.fields is None:
            return self._default_fields
        if off := options.fields & self._absent:
            raise BadOption(f"Switched off, or not in this model: {', '.join(sorted(off))}. Leave it out of `fields`.")
        return options.fields

    def classifiers_for(self, fields: Collection[str]) -> list[str]:
        """Those that `describe` is to run. Pose is part of the fit."""
        parts = (part for part in self.classifiers.names if part != "pose")
        needed = {*fields, "expression"} if "blendshapes" in fields else fields
        return [part for part in parts if (part if part in ATTRIBUTES else "labels") in needed]

    def fitter_for(self, optimizer: str) -> Fitter:
        return self.fitter if optimizer == "simplex" else self._fitter_with(optimizer)

    def fit(
        self, picture: Pyramid, starts: Faces, optimizer: str = "simplex", embed: bool = False, pose: bool = True
    ) -> Faces:
        """From one or more faces of `finder` to their final shapes, angles and confidences."""
        faces = self.fitter_for(optimizer)(picture, starts, embed)
        if self._searches_head:
            head = self.head.search(picture, starts.affines, faces.shapes)
            faces.shapes = head.shapes.astype(np.float32)
            faces.quality[:, EVALUATIONS] += head.evaluations
        faces.affines = self.finder.start.align(faces.shapes)
        logits = decide(self._confidence, evidence(faces)).tolist()
        faces.confidences = np.array([sigmoid(logit) for (logit,) in logits])
        if pose:
            faces.angles = self.classifiers.angles(faces)
        if pose and self._searches_head:
            yaws = faces.angles[:, 0]
            yaws += np.interp(abs(yaws), _YAWS, _SHARES) * (head.angles[:, 0] - yaws)
        return faces

    def read_eyes(self, picture: Pyramid, faces: Faces, looks: list[Array | None] | None = None) -> Faces:
        """Adds irises, openness and gazes to fitted faces, and moves their lids to where a closer look finds them."""
        ibug, looks = self.scheme.ibug(faces.shapes), looks or [None] * len(faces)
        points, openness, gazes = self._eye_reader(picture, faces.affines, ibug, faces.angles, looks)
        shapes = with_lids(faces.shapes, points, openness) if self._follows_lids else faces.shapes
        return faces.having(shapes=shapes, irises=points[:, :, IRIS], openness=openness, gazes=gazes)

    def blend(self, faces: Faces, neutrals: Sequence[NeutralFace], seconds: float = 0) -> Array:
        """The blendshapes of labelled faces whose eyes are read. Their people's `neutrals` learn from the `seconds`."""
        found = np.empty(len(faces), object)
        for row, (shape, angles) in enumerate(zip(self.scheme.ibug(faces.shapes), faces.angles, strict=True)):
            scores = faces.labels[row]["expression"].scores
            eyes = from_eyes(faces.openness[row].tolist(), faces.gazes[row].tolist(), angles.tolist())
            found[row] = self._blendshapes(shape, angles, scores, neutrals[row], seconds) | eyes
        return found

    def describe(self, picture: Pyramid, faces: Faces, parts: Collection[str]) -> Faces:
        """Adds the descriptors, and the decisions of some classifiers.

        One with class models reads how well each synthesises a face. The others read the features and the descriptor.
        """
        faces, decided = faces.having(descriptors=self._descriptor(picture, faces)), {}
        features = faces.svm_inputs
        if not self._class_models.keys().isdisjoint(parts):
            faces = with_patches(picture, faces)
        for part in parts:
            models = self._class_models.get(part)
            inputs = models.similarities(faces.patches, faces.patch_shapes) if models else features
            decided[part] = self.classifiers.svms[part](inputs)
        faces.decisions = np.array(
            [{part: rows[row] for part, rows in decided.items()} for row in range(len(faces))], object
        )
        return faces

    def embed(self, picture: Pyramid, faces: Faces) -> Array:
        """Unit vectors that tell fitted faces apart: the network's, or in a bundle without one, the fit's own."""
        if self.embedding_network:
            return self.embedding_network(picture, faces)
        return faces.embeddings if faces.embeddings.size else self.fitter(picture, faces, embed=True).embeddings

    def run(self, picture: Pyramid, starts: Faces, options: Options) -> Faces:
        """All that follows `finder.find`, for a still."""
        if not len(starts):
            return starts
        parts = self.classifiers_for(fields := self.fields(options))
        pose = bool(parts) or any(OUTPUTS[name].needs in ("pose", "angles", "eyes") for name in fields)
        faces = self.fit(picture, starts, options.optimizer, pose=pose)
        decisions = self.describe(picture, faces, parts).decisions.tolist() if parts else [{}] * len(faces)
        faces.labels = np.array([self.classifiers.read(each) for each in decisions], object)
        if not fields.isdisjoint(("gaze", "blendshapes")):
            faces = self.read_eyes(picture, faces)
        if "blendshapes" in fields:
            faces.blendshapes = self.blend(faces, [NeutralFace()] * len(faces))
        return faces

    @cached_property
    def _eye_reader(self) -> EyeReader:
        return EyeReader(self.bundle.or_prebuilt("eyes"), self.backend)

    @cached_property
    def _blendshapes(self) -> Blendshapes:
        return Blendshapes(self.bundle.or_prebuilt("rig"))

    @cached_property
    def triangles(self) -> Array:
        return self.bundle.arrays("mesh")["triangles"]

    @cached_property
    def head(self) -> HeadFitter:
        return HeadFitter(self.bundle, self.backend)

    @cached_property
    def error_meter(self) -> ErrorMeter:
        return ErrorMeter(self.fitter.appearance)

    @cached_property
    def painter(self) -> Painter:
        colour = Colour(**self.bundle.having("colour", "drawing faces").arrays("colour"))
        return Painter(self.fitter.appearance, colour, self.triangles)

    @cached_property
    def same_person_thresholds(self) -> Array:
        return self.bundle.having("identity", "comparing faces").arrays("identity")["threshold"]

    def description(self) -> Description:
        return {
            "name": self.name,
            "device": self.backend.device,
            "networks_device": self.backend.networks_device,
            "landmarks": len(self.finder.start.template),
            "coefficients": len(self.fitter.appearance.deviations),
            "triangles": self.triangles.tolist(),
            "classifiers": list(self.classifiers.names.values()),
            "fields": [name for name in DEFAULT_FIELDS if name not in self._absent],
            "fields_on_request": [name for name in OUTPUTS if name not in (*DEFAULT_FIELDS, *self._absent)],
            "accuracy": self.bundle.manifest.get("accuracy", {}),
            "parts": self.bundle.manifest["parts"],
        }
