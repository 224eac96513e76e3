import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import Error, sync_playwright

import perturber
from perturber.cli import main
from perturber.plugin_registry import forgetting_new_plugins
from tests import torchscript
from tests.plugin_files import notebook

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Tests never touch the user's own store or caches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PERTURBER_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PERTURBER_DATA", str(tmp_path_factory.mktemp("data")))
        if folder := os.environ.get("PERTURBER_SHARED"):
            patch.setenv("PERTURBER_WEIGHTS", str(Path(folder).resolve() / "weights"))
        yield


@pytest.fixture(scope="session")
def shared():
    if not (folder := os.environ.get("PERTURBER_SHARED")):
        pytest.skip("PERTURBER_SHARED does not name the folder of reference weights and photos")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parent / "samples"


def real_model(name):
    try:
        return perturber.load_model(name)
    except perturber.PerturberError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def inception(private_folders):
    return real_model("inception-v1")


@pytest.fixture(scope="session")
def resnet(private_folders):
    return real_model("resnet18")


@pytest.fixture(params=["inception", "resnet"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def without_export(monkeypatch):
    """Keeps models on torch. Exporting even a tiny one to ONNX takes about eight seconds."""
    monkeypatch.setattr("perturber.nets.runner.Runner.speed_up", lambda *_: None)


@pytest.fixture
def run(capsys):
    """Runs the command line, and gives its exit status, its output and its errors."""

    def command(*arguments):
        with pytest.raises(SystemExit) as end:
            main([str(argument) for argument in arguments])
        return end.value.code, *capsys.readouterr()

    return command


@pytest.fixture
def cell():
    """Runs code as a notebook does. The perturbations that it defines end with the test."""
    with forgetting_new_plugins():
        yield notebook()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error as error:
            pytest.skip(f"Chromium does not start: {error.message.splitlines()[0]}")
        with chromium:
            yield chromium


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks each test with what its fixtures need, so that `make check` can leave it out."""
    needs = {"browser": {"browser"}, "download": {"inception", "resnet", "model", "shared"}}
    for item in items:
        for marker, fixtures in needs.items():
            if fixtures & {*item.fixturenames}:
                item.add_marker(marker)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # xdist sends captured output as UTF-8, and dies of a file's name that is not.
    report.sections = [
        (title, text.encode(errors="backslashreplace").decode()) for title, text in report.sections
    ]
    if report.skipped and os.environ.get("PERTURBER_NO_SKIPS"):
        reason = report.longrepr[-1]
        if "gpu" not in item.keywords and not reason.endswith(torchscript.REASON):
            report.outcome = "failed"
            report.longrepr = f"Only for want of a GPU or TorchScript may a test skip. {reason}"
    return report
