"""What a training may be told, and the numbers of the recipe. A bundle's manifest records those that made it."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated, Literal

import pydantic
from pydantic import BaseModel, ConfigDict, Field

CLASSIFIERS, LANDMARKS, EVERYTHING = "classifiers", "landmarks", "everything"
SVM, CLASS_MODELS = "svm", "class-models"

_Width = Annotated[int, Field(ge=16, le=128)]
_Modes = Annotated[int, Field(ge=1, le=500)]
_Text = Annotated[str, Field(pattern=r"\S")]


@dataclass(frozen=True)
class Plan:
    """The command's flags."""

    seed: int = 0
    effort: float = 1.0  # scales the networks' steps
    shape_teacher: str = "facebook/dinov2-small"
    trait_teacher: str = "google/siglip-base-patch16-224"

    def steps(self, network: SimpleNamespace) -> int:
        return max(round(network.steps * self.effort), 1)


@pydantic.dataclasses.dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class AppearanceSettings:
    """The fit compares grey textures. The one that is drawn follows the same coefficients, in `colour`."""

    method: Literal["pca", "nmf"] = "pca"
    texture_width: _Width = 54
    shape_modes: _Modes = 24
    texture_modes: _Modes = 100
    combined_modes: _Modes = 50
    colour: Literal["rgb", "grey"] = "rgb"
    colour_width: _Width = 128


APPEARANCE = AppearanceSettings()


class Settings(BaseModel, frozen=True, extra="forbid"):
    """A user's TOML file."""

    train: Literal["classifiers", "landmarks", "everything"] | None = None  # by default, landmarks if there are any
    base: _Text = "default"
    credit: _Text = "Not stated"
    terms: _Text = "Not stated"
    folds: int = Field(default=3, ge=2, le=20)
    cropped: bool = False
    backgrounds: _Text | None = None
    classifiers: dict[str, Literal["svm", "class-models"]] = {}  # each one's method, by column
    appearance: AppearanceSettings = APPEARANCE


# A batch says how many faces come from each set. Sets that are named together share their number.
SHAPE_TEACHER = SimpleNamespace(
    steps=6000,
    rate=2e-4,
    batch={"300w": 50, "wflw": 14, "reposed": 32},
    pose_batch={"genki": 22, "pointing04": 10},
)
TRAIT_TEACHER = SimpleNamespace(
    steps=2000,
    rate=8e-5,
    batch={"fairface": 150, "ferplus": 88, "genki": 14, "london": 4},
    blends_per_step=400,
    neighbours=3000,  # a face is blended with one of about so many that are turned most like it
)
DETECTOR = SimpleNamespace(
    steps=68_000,
    batch={"wider": 260, "300w wflw": 32, "genki": 16, "london pointing04": 20, "fairface": 48},
    anywhere={"wider": 116, "empty": 20},  # crops that are not placed round a face
    wholly_labelled=["wider", "empty", "london", "pointing04"],  # the sets in which all else is background
)
START = SimpleNamespace(
    steps=145_000,
    batch={"300w": 170, "wflw": 30, "reposed": 110, "wider": 170, "fairface": 190}
    | {"ferplus": 50, "genki": 70, "london": 20, "pointing04": 30},
    background=184,  # false alarms in a batch
)
DESCRIPTOR = SimpleNamespace(
    steps=82_000,
    batch={"fairface": 260, "ferplus": 130, "genki london 300w wflw wider": 90},
    blended=544,
)
EMBEDDING_NETWORK = SimpleNamespace(
    steps=9000,
    sets=["lfw", "cfp", "fairface", "genki", "300w"],
    most_of_a_set=16_000,
    batch={"lfw": 40, "cfp": 44},  # people, with two faces each
    lone_faces=24,
    temperature=0.07,
    rate=0.005,
    weight_decay=0.08,
    jitter=0.8,
    damage=0.35,
)
PRESENCE = SimpleNamespace(false_per_scene=0.11, zooms=(0.8, 0.9, 1.0, 1.1, 1.25))
RIDGE = SimpleNamespace(
    spacings=(5.0, 3.0),
    moves=40,
    penalty=0.001,
    borrowed_error=0.7,  # the network knows its training faces, so other faces' errors are added to its own
    outlier=2.5,  # in patch pixels; faces that are further off are lost anyway, and would dominate least squares
)
SEARCH = SimpleNamespace(
    modes=20,
    axes=8,
    pixels=1100,
    texture_modes=56,
    pull=0.1,
    budget=24,
    tolerance=1e-3,
    first_step=0.15,
    unexplained=4.0,  # the typical error of a landmark that the modes should not explain, in square patch pixels
)
EMBEDDING = SimpleNamespace(components=500, length=96, real_share=0.55, shrinkage=0.05)
# The promise is 1% of strangers. The rest is room for galleries whose people are more alike than in these sets.
IDENTITY = SimpleNamespace(
    sets=["300w", "fairface", "fgnet", "lfw", "london", "orl"],
    strangers_percent=0.75,
    most_faces=400,
    least_pairs=10_000,
)
# The first stages see most windows, and a Gabor feature costs as much as dozens of Haar features, so they have none.
CASCADE = SimpleNamespace(
    heads={"stages": 13, "haar_only": 5, "windows": 26_000, "hit_rate": 0.992, "false_rate": 0.35, "features": 140},
    eyes={"stages": 6, "haar_only": 1, "windows": 16_000, "hit_rate": 0.99, "false_rate": 0.3, "features": 60},
    haar_features=2000,
    gabor_features=100,
)
# Neighbouring landmarks err together, so the noise is more than the error of one.
HEAD = SimpleNamespace(texture_width=32, shape_modes=20, texture_modes=60, combined_modes=52, noise=0.08)
# `shares` are those of whole sentences, their spoken parts, slowed ones, and stretches without speech.
TALKING = SimpleNamespace(
    steps=1000, batch=64, units=16, scenes=5000, readings=56, worse_copies=2, shares=(0.3, 0.3, 0.15, 0.25)
)

# A user has far fewer faces than the labelled sets, so a network's batch is smaller.
OWN_BATCH = SimpleNamespace(faces=48, others=16)
# The most that each part learns from. The ridge stages see each face several times, augmented anew.
OWN_LIMITS = SimpleNamespace(ridge_views=4000, ridge_copies=12, predictor=300, embedding=2000, confidence=200)
