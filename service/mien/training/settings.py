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
    base: str | None = None  # a model that the networks start from, and that teaches them

    def steps(self, network: SimpleNamespace) -> int:
        return max(round(network.steps * self.effort), 1)

    def recipe(self, settings: SimpleNamespace) -> SimpleNamespace:
        """A stage's settings, with its `fine_tuning` laid over them if there is a `base`."""
        usual = dict(vars(settings))
        changes = usual.pop("fine_tuning", {})
        return SimpleNamespace(**usual | (changes if self.base else {}))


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
    batch={"fairface fairface-large": 146, "ferplus": 64, "ferplus-mixed": 24, "genki": 14, "london": 4, "fgnet": 4},
)
DETECTOR = SimpleNamespace(
    steps=68_000,
    rate=0.015,
    batch={"wider": 250, "300w wflw": 28, "genki aflw2000": 16, "london pointing04": 16, "fairface": 32}
    | {"cfp": 16, "masks masked": 18},
    anywhere={"wider": 80, "empty": 8, "things": 36, "drawn": 12},  # crops that are not placed round a face
    wholly_labelled=["wider", "empty", "things", "drawn", "london", "pointing04"],  # where all else is background
    fine_tuning={
        "steps": 7000,
        "rate": 0.0005,
        "batch": {"wider": 62, "300w wflw": 6, "genki aflw2000": 4, "london pointing04": 2, "fairface": 4}
        | {"cfp": 3, "masks": 2, "masked": 3},
        "anywhere": {"wider": 14, "empty": 1, "things": 9, "drawn": 2},
    },
)
START = SimpleNamespace(
    steps=145_000,
    rate=0.015,
    batch={"300w": 160, "wflw": 30, "reposed": 90, "wider": 160, "fairface fairface-large": 150, "ferplus": 30}
    | {"genki aflw2000": 60, "london": 20, "pointing04": 20, "cfp": 40, "masks masked": 50, "shut": 6},
    background={"wider empty": 100, "things": 64, "drawn": 24},  # false alarms
    turned=20,  # faces on their side or their head, which are false alarms too
    fine_tuning={
        "steps": 16_000,
        "rate": 0.0015,
        "batch": {"300w": 28, "wflw": 5, "reposed": 12, "wider": 40, "fairface fairface-large": 28, "ferplus": 5}
        | {"genki aflw2000": 12, "london": 3, "pointing04": 3, "cfp": 10, "masks": 6, "masked": 10, "shut": 2},
        "background": {"wider empty": 32, "things": 38, "drawn": 12},
        "turned": 10,
    },
)
# Its teacher also answers for blends of two faces that are turned alike, each from among so many `neighbours`.
DESCRIPTOR = SimpleNamespace(
    steps=82_000,
    rate=0.015,
    batch={"fairface fairface-large": 256, "ferplus": 94, "ferplus-mixed": 36, "fgnet": 4}
    | {"genki london 300w wflw wider": 90},
    blended=544,
    blends_per_step=10,
    neighbours=3000,
    expressions_taught=1.0,  # how far the teacher's word counts on any expression but a smile
    expressions_labelled=0.2,
    fine_tuning={
        "steps": 9000,
        "rate": 0.0015,
        "batch": {"fairface fairface-large": 52, "ferplus": 32, "ferplus-mixed": 22, "fgnet": 2, "genki": 4}
        | {"london": 2, "300w wflw wider": 10},
        "blended": 68,
        "blends_per_step": 20,
        "expressions_taught": 0.3,
        "expressions_labelled": 1.0,
    },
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
    fine_tuning={"steps": 1000, "rate": 0.0005},
)
# `sets` say how many faces each gives at most. Outlines that are a model's count for less.
EYES = SimpleNamespace(
    steps=16_000,
    rate=0.012,
    sets={"300w": 2000, "pupils": 300, "shut": 800, "fairface-large": 5000, "london": 700, "lfw": 2500}
    | {"genki": 1500, "pointing04": 1300},
    painted_copies=4,
    batch={"300w": 32, "pupils": 8, "shut": 36, "fairface-large": 36, "london pointing04": 14, "lfw genki": 28}
    | {"painted": 70, "blinking": 22},
    hidden=10,
    covered=0.04,
    trust={"300w": 1, "pupils": 0.5, "painted": 0.7, "blinking": 0.5},
    usual_trust=0.3,
)
# How much a picture of each set counts. Crops are laid on a plain background.
PRESENCE = SimpleNamespace(
    sets={"wider": 1, "empty": 1, "things": 3, "drawn": 1, "cfp": 0.3, "masks": 1}, zooms=(0.8, 0.9, 1.0, 1.1, 1.25)
)
AGE = SimpleNamespace(
    true=(0, 10, 18, 25, 50, 100),
    taught=(0, 9.5, 17, 25, 50, 125),
    vectors=192,
    margin=2,
    least_miss=1,
    spread_penalty=30,
)
# The SVMs also meet a share of their faces made small, and a share behind a mask. Their probabilities
# suppose expressions that are more evenly common than in the sets, by a `balance` from 0 to 1.
SVMS = SimpleNamespace(small=0.1, masked=0.08, expression_balance=0.5, age=vars(AGE))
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
# `spreads` say how far a blendshape may be from what is typical of the expression that the picture shows.
RIG = SimpleNamespace(
    sets={"london": 700, "pointing04": 1300, "genki": 2300, "fairface-large": 4000, "ferplus": 2000},
    neutral=0.75,
    identities=20,
    spreads={"browDown": 0.27, "mouthFrown": 0.27, "eyeBlink": 0.5},
    usual_spread=0.35,
    symmetry=0.7,
)
# `shares` are those of whole sentences, their spoken parts, slowed ones, and stretches without speech.
TALKING = SimpleNamespace(
    steps=1000, batch=64, units=16, scenes=5000, readings=56, worse_copies=2, shares=(0.3, 0.3, 0.15, 0.25)
)

# A user has far fewer faces than the labelled sets, so a network's batch is smaller.
OWN_BATCH = SimpleNamespace(faces=48, others=16)
# The most that each part learns from. The ridge stages see each face several times, augmented anew.
OWN_LIMITS = SimpleNamespace(ridge_views=4000, ridge_copies=12, predictor=300, embedding=2000, confidence=200)
