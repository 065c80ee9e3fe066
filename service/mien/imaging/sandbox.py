"""Runs a decoder in a process of its own, where a crash, a hang or a lack of memory costs only that picture."""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import IO, Any, TypeVar
from weakref import WeakSet

from mien.effort import expect
from mien.errors import DamagedImage, MienError, TooLarge

T = TypeVar("T")

_MOST_SECONDS = 60
_START_S = 0.2
# How long a process waits for more work: the first, and those that only a rush needed.
_FIRST_WAITS_S, _OTHERS_WAIT_S = 600, 5
_TIMED_OUT = 1  # the exit status that faulthandler's timer gives

_idle: list["_Process"] = []
_alive: WeakSet["_Process"] = WeakSet()


def call(function: Callable[..., T], *arguments: Any) -> T:
    """`function` must be importable, and raise only MienError. Any number of threads may call at once."""
    process = _take()
    outcome = process.ask(function, arguments)
    _idle.append(process)
    if isinstance(outcome, MienError):
        raise outcome
    return outcome


def _take() -> "_Process":
    with suppress(IndexError):
        while not (process := _idle.pop()).is_waiting():
            process.end()
        return process
    expect(_START_S)
    return _Process(_OTHERS_WAIT_S if _alive else _FIRST_WAITS_S)


class _Process:
    def __init__(self, patience: float) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(patience)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for its parent
        )
        self._patience, self._used_at = patience, monotonic()
        _alive.add(self)

    def is_waiting(self) -> bool:
        return monotonic() - self._used_at < self._patience - 1 and self._process.poll() is None

    def ask(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            _send(self._process.stdin, (function, arguments))
            outcome = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = self._process.wait()
            self.end()
            raise _cause(status) from None
        except BaseException:
            self.end()
            raise
        self._used_at = monotonic()
        return outcome

    def end(self) -> None:
        _alive.discard(self)
        with suppress(OSError), self._process:
            self._process.kill()


def _cause(status: int) -> MienError:
    if status == _TIMED_OUT:
        return TooLarge(f"The image takes over {_MOST_SECONDS} s to decode. Send a smaller copy, or a JPEG.")
    if status < 0 and signal.Signals(-status).name == "SIGKILL":
        return TooLarge("There is not enough memory to decode this image. Send a smaller copy.")
    return DamagedImage("The image made its decoder crash. Save it again, as a JPEG or a PNG.")


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe, 5)  # this protocol moves pixels without copying them
    pipe.flush()


def _serve(patience: float) -> None:
    with suppress(OSError):  # when memory runs out, Linux is to end this process and not the server
        Path("/proc/self/oom_score_adj").write_text("1000")
    while True:
        faulthandler.dump_traceback_later(patience, exit=True)
        sys.stdin.buffer.peek()  # type: ignore[attr-defined, union-attr, unused-ignore]
        faulthandler.dump_traceback_later(_MOST_SECONDS, exit=True)
        _send(sys.stdout.buffer, _answer(*pickle.load(sys.stdin.buffer)))


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return function(*arguments)
    except MienError as error:
        return error


if __name__ == "__main__":
    try:
        _serve(float(sys.argv[1]))
    except MemoryError:
        os.kill(os.getpid(), signal.SIGKILL)
    finally:
        os._exit(0)
