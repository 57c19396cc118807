"""The README, the manual and the notebooks must run as they are printed."""

import re
from importlib import import_module
from pathlib import Path

import matplotlib
import nbformat
import pytest
from nbclient import NotebookClient

from sf_cvkernel import bundled_circuits, limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for number, example in enumerate(examples(page), 1):
        exec(compile(example, f"{page.name}, example {number}", "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "module", ["", ".kernels", ".lab", ".learn", ".readouts", ".analysis", ".plots"]
)
def test_the_api_page_lists_every_public_name(module):
    listed = set(re.findall(r"`(\w+)", text(ROOT / "docs/api.md")))
    assert set(import_module("sf_cvkernel" + module).__all__) <= listed


def test_the_manual_lists_every_bundled_circuit_and_limit():
    assert set(bundled_circuits()) <= set(re.findall(r"`(\w+)`", text(ROOT / "docs/templates.md")))
    stated = {name for name in vars(limits) if name.isupper() and not name.startswith("_")}
    assert stated <= set(re.findall(r"`(\w+)`", text(ROOT / "docs/limits.md")))


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_is_stored_with_outputs_and_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
