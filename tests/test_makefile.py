"""`make` builds the environment with a Python that will work, or with none."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# It runs a script as another Python would, and only records a request for an environment.
STAND_IN = """#!{python} -S
import os, platform, runpy, sys
if sys.argv[1] == "-m":
    os.mkdir(".venv")
    open(".venv/" + os.path.basename(sys.argv[0]), "w").close()
else:
    sys.version_info = (3, {minor}, 0)
    {quirk}
    runpy.run_path(sys.argv[1], run_name="__main__")
"""
INTEL_MAC = "platform.system, platform.machine = lambda: 'Darwin', lambda: 'x86_64'"
NO_VENV = "sys.modules['ensurepip'] = None"


def make(folder, pythons, *arguments):
    if not (program := shutil.which("make")):
        pytest.skip("make is not on PATH")
    (folder / "tools").symlink_to(ROOT / "tools")
    for name, (minor, quirk) in pythons.items():
        (folder / name).write_text(STAND_IN.format(python=sys.executable, minor=minor, quirk=quirk))
        (folder / name).chmod(0o755)
    command = [program, "-f", ROOT / "Makefile", ".venv/bin/python", *arguments]
    ended = subprocess.run(
        command, cwd=folder, env={"PATH": str(folder)}, capture_output=True, text=True
    )
    return ended, [path.name for path in folder.glob(".venv/*")]


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        ((9, ""), "too old"),
        ((15, ""), "too new"),
        ((13, INTEL_MAC), "Apple silicon"),
        ((13, NO_VENV), "python3-venv"),
    ],
)
def test_a_python_that_would_fail_is_passed_over(tmp_path, first, reason):
    ended, used = make(tmp_path, {"python3": first, "python3.12": (12, ""), "python3.11": (11, "")})
    assert (ended.returncode, used) == (0, ["python3.12"])
    assert reason in ended.stderr


def test_with_none_it_says_which_to_get_and_builds_nothing(tmp_path):
    ended, used = make(tmp_path, {"python3": (9, "")})
    assert ended.returncode and not used
    assert "needs Python 3.11 to 3.14" in ended.stdout


def test_a_python_that_is_named_is_taken(tmp_path):
    _, used = make(tmp_path, {"python3": (14, ""), "next": (15, "")}, "PYTHON=next")
    assert used == ["next"]
