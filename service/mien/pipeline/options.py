"""The options of an analysis, for every interface."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from mien.pipeline.outputs import OUTPUTS
from mien.validation import COMMA_SEPARATED

Optimizer = Literal["simplex", "predicted-gradient", "gradient-descent", "sampling", "grid-sampling"]
Detector = Literal["network", "cascade"]
View = Literal["overlay", "synthesis", "avatar"]
Attribute = Literal["gender", "age", "expression"]

MOST_FACES = 4096

_FURTHEST = 1e6
_Place = Annotated[float, Field(ge=-_FURTHEST, le=_FURTHEST)]
_Length = Annotated[float, Field(ge=1, le=_FURTHEST)]
if TYPE_CHECKING:
    _Output = str
else:
    _Output = Literal[tuple(OUTPUTS)]


class Strict(BaseModel):
    """An unknown name is refused with the list of known ones, and None means not given."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known(cls, given: dict[str, Any]) -> dict[str, Any]:
        if unknown := given.keys() - cls.model_fields.keys():
            raise ValueError(f"Unknown option {min(unknown)!r:.80}. The options are: {', '.join(cls.model_fields)}")
        return {name: value for name, value in given.items() if value is not None}


class Options(Strict):
    fields: Annotated[frozenset[_Output] | None, COMMA_SEPARATED] = Field(
        default=None,
        description="The parts of a face to return; work for the others is skipped. By default, all that are not "
        "marked as on request.",
    )
    max_faces: int = Field(
        default=64,
        ge=1,
        le=MOST_FACES,
        description="The largest faces are kept, and a result that was cut off says `truncated`.",
    )
    min_face: float | None = Field(
        default=None,
        ge=8,
        le=_FURTHEST,
        description="The narrowest face to look for, in pixels. The default suits the size.",
    )
    min_score: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="Faces with a lower `score` are left out, unless `box` or `cropped` is given.",
    )
    box: Annotated[tuple[_Place, _Place, _Length, _Length] | None, COMMA_SEPARATED] = Field(
        default=None, description="`x,y,width,height`: skip detection, and fit this region."
    )
    cropped: bool = Field(default=False, description="The image is one face crop. Always returns one face.")
    model: str = Field(default="default", description="A resident model's name.")
    detector: Detector = Field(default="network", description="What finds the faces.")
    optimizer: Optimizer = Field(default="simplex", description="What fits the appearance model.")

    @field_validator("box", mode="wrap")
    @classmethod
    def _whole_box(cls, given: Any, read: ValidatorFunctionWrapHandler) -> Any:
        try:
            return read(given)
        except ValidationError:
            raise ValueError("It must be x,y,width,height in pixels, with a width and height of at least 1") from None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.box and self.cropped:
            raise ValueError("`box` and `cropped` both say where the face is. Give one of them")
        return self


class StreamOptions(Options):
    fps: float = Field(
        default=25, ge=0.01, le=1000, description="The clock for frames that bring no time of their own."
    )
    participant: str | None = Field(
        default=None,
        max_length=200,
        description="Whose camera this is. Its main person carries this, and is never split.",
    )
    notes: bool = Field(default=False, description="Add the `notes` that a report needs, with thumbnails of faces.")
