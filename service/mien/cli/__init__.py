"""The `mien` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys
from contextlib import suppress

import typer

from mien.cli.analyze import analyze
from mien.cli.bench import bench
from mien.cli.evaluate import evaluate
from mien.cli.serve import serve
from mien.cli.train import train
from mien.errors import MienError

app = typer.Typer(
    help="Face analysis: landmarks, pose, gender, age and expression, for photos and video.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in serve, analyze, train, evaluate, bench:
    app.command()(command)


def main() -> None:
    try:
        app()
    except (MienError, OSError) as error:
        with suppress(OSError):  # on a full disk, Python would fail again as it exits
            sys.stdout.close()
        sys.exit(f"mien: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"mien: this command needs {error.name}. Install mien with its `train` extra.")
