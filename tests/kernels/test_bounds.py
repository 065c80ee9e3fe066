import os
import shutil
import subprocess
import sys
from pathlib import Path

import mien
import support


def test_an_install_with_nowhere_to_write_runs_and_stays_within_its_arrays(tmp_path):
    """One test for both, since each needs every kernel compiled afresh."""
    script = shutil.copy(Path(__file__).with_name("odd_inputs.py"), tmp_path)
    shutil.copytree(Path(mien.__file__).parent, tmp_path / "mien", ignore=lambda *_: ["__pycache__"])
    # A file in a folder's place stops root too, whom permissions would not.
    for blocked in {tmp_path / "home", *(module.with_name("__pycache__") for module in tmp_path.rglob("*.py"))}:
        blocked.touch()
    paths = str(tmp_path), str(Path(support.__file__).parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)
    variables = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    variables |= {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "NUMBA_BOUNDSCHECK": "1"}
    variables |= {"NUMBA_OPT": "1", "NUMBA_LOOP_VECTORIZE": "0"}  # quicker to compile
    before = set(tmp_path.rglob("*"))

    run = subprocess.run([sys.executable, script], env=os.environ | variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    found, tracked = map(int, run.stdout.split())
    assert found > 10
    assert tracked > 50
    assert set(tmp_path.rglob("*")) == before
