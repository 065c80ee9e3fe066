"""The route that writes a meeting's report, from what a stream or a recording has answered."""

import io
from datetime import datetime
from itertools import chain
from typing import Annotated, Any, Literal, Self

import orjson
from fastapi import APIRouter, Query, Request, Response
from pydantic import AwareDatetime, BaseModel, Field, ValidationError, create_model, field_validator, model_validator

from mien.analyzer import Analyzer
from mien.api.replies import Reply, problems
from mien.api.routes import model_field, request_body
from mien.api.upload import admitted
from mien.effort import expect
from mien.errors import MalformedRequest, TooLarge
from mien.pipeline.options import Options, Strict
from mien.reports.meeting import Meeting
from mien.reports.report import write_report
from mien.reports.tables import PeopleTable, example_face
from mien.results import Note, Summary
from mien.runtime.service import Service
from mien.tracking.checkpoint import MOST_PEOPLE

# Parsed, JSON takes many times its text, and most of all for each small value.
_MOST_VALUES, _SECONDS_A_BYTE, _LONGEST_S = 600_000, 1e-7, 1e8
_EXAMPLE = {
    "title": "Monday's meeting",
    "summary": {"duration_s": 60, "people": [{"track": 1, "present_s": 50, "first_seen_s": 10, "last_seen_s": 60}]},
}
_SCHEMA = {
    "type": "object",
    "required": ["summary"],
    "properties": {
        "summary": {"$ref": "#/components/schemas/Summary"},
        "notes": {"type": "array", "items": {"$ref": "#/components/schemas/Note"}},
        "title": {"type": "string"},
        "started": {"type": "string", "format": "date-time", "description": "With it, times are those of the day."},
        "problem": {"type": "string", "description": "Why the report may not be whole."},
    },
}


class _Given(BaseModel, extra="forbid", defer_build=True):
    summary: Summary
    notes: list[Note] = []
    title: str = Field("Meeting", max_length=1000)
    started: AwareDatetime | None = None
    problem: str | None = Field(None, max_length=1000)

    @field_validator("notes")
    @classmethod
    def _as_notes(cls, read: list[Any]) -> list[Note]:
        return [Note(**parts) for parts in read]  # a `part` is read as JSON shows it

    @model_validator(mode="after")
    def _in_bounds(self) -> Self:
        people = self.summary.people
        times = [self.summary.duration_s, *(note.time for note in self.notes)]
        for person in people:
            times += person.present_s, person.talking_s or 0, person.first_seen_s, person.last_seen_s
            times += chain(*person.turns or ())
        if not all(0 <= time <= _LONGEST_S for time in times):
            raise ValueError("a time is negative, or too late")
        if len(people) > MOST_PEOPLE:
            raise ValueError(f"it has over {MOST_PEOPLE} people")
        if len({person.track for person in people}) < len(people):
            raise ValueError("two people have one track")
        if any(len(turn) != 2 for person in people for turn in person.turns or ()):
            raise ValueError("a turn must be [start, end]")
        if self.started and not 1970 <= self.started.year < datetime.max.year - 10:
            raise ValueError("`started` is no real date")
        return self


def report_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Video"], responses=problems(400, 401, 403, 408, 413, 422, 503))
    format: Any = Literal["html", "csv"], Field("html", description="The page, or a table with a row for each person.")
    kind = create_model("ReportOptions", __base__=Strict, format=format, model=model_field(service))
    options: Any = Annotated[kind, Query()]
    text = {"schema": {"type": "string"}}

    @router.post(
        "/report",
        response_class=Response,
        responses={200: {"content": {"text/html": text, "text/csv": text}}},
        openapi_extra=request_body({"application/json": {"schema": _SCHEMA, "example": _EXAMPLE}}),
    )
    async def report(request: Request, query: options) -> Response:
        """A meeting's report, from its `summary` and the `notes` that came with `notes=true`. Nothing is stored."""

        def write(body: bytes) -> Response:
            meeting = _meeting_in(body)
            written = write_report(meeting) if query.format == "html" else _csv(meeting, service.analyzers[query.model])
            return Reply(written, media_type=f"text/{query.format}")

        async with admitted(request, service) as body:
            return await service.pool.run("drawing", lambda: write(body))

    return router


def _meeting_in(body: bytes) -> Meeting:
    expect(_SECONDS_A_BYTE * len(body))
    if body.count(b",") > _MOST_VALUES:
        raise TooLarge(f"The JSON has over {_MOST_VALUES:,} values. Send fewer notes.")
    try:
        given = _Given.model_validate(orjson.loads(body))
        summary = given.summary.to_dict()
    except (orjson.JSONDecodeError, orjson.JSONEncodeError) as error:
        raise MalformedRequest(f"The JSON is malformed: {error}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place, cause = ".".join(map(str, fault["loc"])) or "body", fault["msg"].removeprefix("Value error, ")
        raise MalformedRequest(f"`{place:.80}` is wrong: {cause}. Send a `summary` and its `notes`.") from None
    return Meeting(given.title, summary, given.notes, given.started, given.problem)


def _csv(meeting: Meeting, analyzer: Analyzer) -> str:
    table = io.StringIO()
    PeopleTable(table, example_face(analyzer.run, Options())).write(
        meeting.title, meeting.summary | {"detail": meeting.problem or ""}
    )
    return table.getvalue()
