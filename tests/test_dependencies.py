"""requirements.txt lists what the package imports. The test tools would hide a missing one."""

import ast
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
# The `cluster` and `hf` extras, the user's own install, and a part of pydantic.
NOT_LISTED = {"distributed", "transformers", "pytorch3d", "pydantic_core"}
# Libraries import these only when they need them: tifffile to unpack, torch to export, and uvicorn
# for a socket.
NOT_IMPORTED = {"imagecodecs", "onnx-ir", "onnxscript", "websockets"}


@pytest.fixture(scope="module")
def listed():
    lines = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    entries = filter(None, (line.partition("#")[0].strip() for line in lines))
    return {canonicalize_name(Requirement(entry).name) for entry in entries}


@pytest.fixture(scope="module")
def providers():
    """For each third-party module that the package imports, the distributions that hold it."""
    modules = set()
    for path in ROOT.glob("perturber/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    modules -= {*sys.stdlib_module_names, "perturber", *NOT_LISTED}
    installed = packages_distributions()
    return {module: set(map(canonicalize_name, installed[module])) for module in modules}


def test_everything_imported_is_listed(listed, providers):
    assert not sorted(module for module, names in providers.items() if not names & listed)


def test_everything_listed_is_used(listed, providers):
    assert not listed.difference(NOT_IMPORTED, *providers.values())
