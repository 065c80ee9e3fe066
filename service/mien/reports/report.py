"""The meeting report: one HTML file, with no script and nothing to fetch."""

from functools import cache

from jinja2 import Environment, PackageLoader, Template

from mien.reports.meeting import Meeting, Span, joined
from mien.tracking.tally import MOST_TURNS

# A timeline is so many units wide. A shorter bar could not be seen, and fewer bars bound the file's size.
# Talking is drawn finer, or many short turns would look like one long speech.
_WIDTH, _SHORTEST, _SHORTEST_TURN = 10_000, 20, 4


def write_report(meeting: Meeting) -> str:
    rows = meeting.rows()
    people = [row for row in rows if not row.person.get("picture")]
    people.sort(key=lambda row: (-row.person.get("talking_s", -1), -row.person["present_s"]))
    scale = _WIDTH / max(meeting.duration_s, 1e-3)

    def bars(spans: list[Span], state: str) -> str:
        """An SVG path."""
        least = _SHORTEST_TURN if state == "talking" else _SHORTEST
        units = joined(
            (min(scale * start, _WIDTH - least), max(scale * end, scale * start + least)) for start, end in spans
        )
        return "".join(f"M{start:.0f} 0h{end - start:.0f}" for start, end in units)

    return _template().render(
        meeting=meeting,
        people=people,
        pictures=[row for row in rows if row.person.get("picture")],
        truncated=any(note.type == "truncated" for note in meeting.notes),
        ticks=[(f"{100 * scale * time / _WIDTH:.1f}%", meeting.clock(time)) for time in meeting.ticks()],
        bars=bars,
        most_turns=MOST_TURNS,
        width=_WIDTH,
    )


@cache
def _template() -> Template:
    pages = Environment(
        loader=PackageLoader("mien.reports"), autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
    )
    pages.filters |= {"length_of_time": _length_of_time, "percent": _percent}
    return pages.get_template("report.html")


def _length_of_time(seconds: float) -> str:
    if 0 < seconds < 1:
        return "under 1 s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "min"), (0 if hours else seconds, "s")]
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{min(max(share, 0), 1):.0%}"
