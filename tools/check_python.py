"""Fails, and says why, if pip could not install Perturber for this Python. Any Python 3 runs it."""

import platform
import sys
from importlib.util import find_spec

OLDEST, NEWEST = (3, 11), (3, 14)


def fault() -> str:
    if sys.version_info[:2] < OLDEST:
        return "is too old"
    if sys.version_info[:2] > NEWEST:
        return "is too new for ONNX Runtime"
    if platform.system() == "Darwin" and platform.machine() != "arm64":
        return "is built for Intel, and on a Mac torch needs Apple silicon"
    if not find_spec("ensurepip"):
        return "cannot make an environment. On Debian and Ubuntu, install python3-venv"
    return ""


if __name__ == "__main__" and fault():
    sys.exit("Python " + platform.python_version() + " at " + sys.executable + " " + fault() + ".")
