from pathlib import Path
from typing import Annotated

from typer import Option

from mien.cli.flags import DEFAULT_DATA, DataFolder, Model


def evaluate(
    model: Model = "default",
    data: DataFolder = DEFAULT_DATA,
    validation: Annotated[bool, Option("--validation", help="Use the validation split, for tuning.")] = False,
    record: Annotated[bool, Option("--record", help="Write the test figures into the bundle's manifest.")] = False,
    report: Annotated[
        Path | None, Option(help="A folder for a page of error curves, confusions, calibration and the worst cases.")
    ] = None,
) -> None:
    """Measure the whole pipeline on the test splits, and print the figures as JSON."""
    import json

    from mien.analyzer import Analyzer
    from mien.errors import BadOption
    from mien.training.data import Data
    from mien.training.evaluation import evaluate as measure
    from mien.training.evaluation.answers import Evaluation

    if record and validation:
        raise BadOption("Only test figures are recorded. Leave out --validation or --record.")
    analyzer = Analyzer(model)
    if analyzer.model.bundle.manifest.get("settings", {}).get("train") in ("landmarks", "everything"):
        raise BadOption("The labelled sets cannot measure your own fitter. Its manifest has its cross-validation.")
    evaluation = Evaluation(analyzer, Data(data), "validation" if validation else "test")
    figures = measure(evaluation)
    print(json.dumps(figures, indent=2))
    if report:
        evaluation.report.write(report, figures, analyzer.draw_modes())
    if record:
        analyzer.model.bundle.manifest["accuracy"] = figures
        analyzer.model.bundle.save_manifest()
