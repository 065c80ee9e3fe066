import signal
import sys
from enum import StrEnum
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from mien.cli.flags import Device, Disable, Model


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


def analyze(
    sources: Annotated[
        list[str], Argument(help="Images, videos, folders of them, - for a pipe, an address, or a camera's number.")
    ],
    format: Annotated[Format, Option(help="What to write to standard output.")] = Format.jsonl,
    save: Annotated[
        Path | None, Option(help="A folder for annotated pictures and videos, summaries and reports.")
    ] = None,
    view: Annotated[str, Option(help="How saved faces are drawn: overlay, synthesis or avatar.")] = "overlay",
    frames: Annotated[bool, Option(help="Write a result for each frame, or only each video's summary.")] = True,
    reconnect: Annotated[float, Option(min=0, help="For how many seconds a live address is called again.")] = 30,
    fields: Annotated[str | None, Option(help="Comma-separated parts of a face to return.")] = None,
    max_faces: Annotated[int | None, Option(help="[default: 64]")] = None,
    min_face: Annotated[float | None, Option(help="The narrowest face to look for, in pixels.")] = None,
    min_score: Annotated[float | None, Option(help="Leave out faces with a lower score.  [default: 0.5]")] = None,
    box: Annotated[str | None, Option(help="x,y,width,height: skip detection, and fit this region.")] = None,
    cropped: Annotated[bool, Option("--cropped", help="Each image is one face crop.")] = False,
    participant: Annotated[str | None, Option(help="Whose camera a video is. Its main person is never split.")] = None,
    detector: str = "network",
    optimizer: str = "simplex",
    model: Model = "default",
    device: Device = "auto",
    disable: Disable = "",
) -> None:
    """Analyse images, folders, videos, streams or a camera. A bad file is reported, and the rest are done."""
    from mien.analyzer import Analyzer
    from mien.cli.files.job import Job
    from mien.cli.files.sources import expand
    from mien.imaging.decode import use_sandbox
    from mien.pipeline.options import StreamOptions, View
    from mien.reports.tables import CsvTable, JsonLines, PeopleTable, example_face
    from mien.validation import checked

    checked(View, view, "view")
    use_sandbox()
    files = expand(sources)
    analyzer = Analyzer(model, device, disable)
    given = {"fields": fields, "max_faces": max_faces, "min_face": min_face, "box": box, "cropped": cropped}
    options = analyzer.options(
        StreamOptions,
        given | {"min_score": min_score, "detector": detector, "optimizer": optimizer, "participant": participant},
    )
    if isinstance(sys.stdout, TextIOWrapper):  # a name may hold letters that the locale lacks
        sys.stdout.reconfigure(encoding="utf-8")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # finish the saved files, as on Ctrl-C
    spreadsheet = CsvTable if frames else PeopleTable
    table = (
        JsonLines(sys.stdout)
        if format == Format.jsonl
        else spreadsheet(sys.stdout, example_face(analyzer.run, options))
    )
    job = Job(analyzer, options, table, save, view, frames, reconnect)
    job.run(files)
    raise Exit(1 if job.failed else 0)
