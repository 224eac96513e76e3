"""The manual says what the product does."""

import re
import runpy
from pathlib import Path

import pytest

from perturber import State, glsl
from perturber.glsl.functions import NAMES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("models/*/README.md")]


def examples(language):
    text = "".join(page.read_text("utf-8") for page in PAGES)
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return found


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "Run `make docs`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]


def test_the_python_examples_run(resnet, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in examples("python"):
        exec(example, {})
    assert "60.0 (224, 224, 3)" in capsys.readouterr().out


def test_the_shader_examples_compile_and_every_function_is_listed():
    for example in examples("glsl"):
        assert glsl.compile_snippet(State(shader=example).shader)
    assert f"`{' '.join(NAMES)}`" in (ROOT / "docs" / "frames.md").read_text("utf-8")
