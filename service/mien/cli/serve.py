import os
import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from mien.cli.flags import Device, Disable
from mien.errors import BadOption


def serve(
    host: Annotated[str | None, Option(help="The address to listen on.  [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="[default: 8000]")] = None,
    workers: Annotated[int | None, Option(help="How many cores to use.  [default: the usable cores]")] = None,
    device: Device = "auto",
    models: Annotated[Path | None, Option(help="A bundle, or a folder of them, to serve as well.")] = None,
    disable: Disable = "",
) -> None:
    """Serve HTTP and WebSocket. Each flag is also a MIEN_* variable."""
    if sys.platform == "win32":
        raise BadOption("The server needs Linux or macOS. On Windows, run it under WSL or in its container.")
    signal.signal(signal.SIGTERM, lambda number, frame: os._exit(0))  # until it serves, there is nothing to finish
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read as numpy loads, and a process that forks must have no threads
    from pydantic import ValidationError

    from mien.api import server
    from mien.settings import Settings

    flags = {"host": host, "port": port, "workers": workers, "device": device, "models": models, "disable": disable}
    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})  # type: ignore[arg-type]
    except ValidationError as error:
        raise BadOption(" ".join(f"{problem['loc'][0]}: {problem['msg']}." for problem in error.errors())) from None
    server.serve(settings)
