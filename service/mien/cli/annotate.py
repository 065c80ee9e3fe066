from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from mien.cli.flags import Model


def annotate(
    images: Annotated[Path, Argument(help="A folder of pictures.")],
    model: Model = "default",
    cropped: Annotated[bool, Option("--cropped", help="Each picture is one face crop.")] = False,
) -> None:
    """Propose a .pts file for each picture that has none, and list them as CSV, worst fit first."""
    import csv
    import sys

    from mien.analyzer import Analyzer
    from mien.training.own.proposals import Proposal, propose

    proposals = propose(Analyzer(model), images, cropped)
    csv.writer(sys.stdout, lineterminator="\n").writerows([Proposal._fields, *proposals])
    raise Exit(any(proposal.problem for proposal in proposals))
