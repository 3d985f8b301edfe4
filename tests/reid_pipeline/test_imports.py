import subprocess
import sys
from pathlib import Path


def test_imports_run_in_one_direction():
    command = Path(sys.executable).with_name("lint-imports"), "--no-cache"
    linted = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (linted.returncode, "3 kept, 0 broken" in linted.stdout) == (0, True), linted.stdout
