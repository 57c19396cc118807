import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from sf_cvkernel.cli import main

LABELS = "<script>alert(1)</script>", "_$x_"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", {}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "img":
            data = dict(attrs)["src"].removeprefix("data:image/svg+xml;base64,")
            svg = ElementTree.fromstring(base64.b64decode(data, validate=True))
            self.pictures[dict(attrs)["alt"]] = [text.strip() for text in svg.itertext()]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).uniform(-1, 1, (40, 2))
    table = pd.DataFrame(X, columns=["<b>", "$x_$ 温度"])
    table.assign(label=np.where(X[:, 0] > 0, *LABELS)).to_csv("data.csv", index=False)


def report(*arguments):
    return CliRunner().invoke(main, ["report", *arguments], catch_exceptions=False)


def test_the_page_stands_alone_and_shows_names_and_labels_as_text(tmp_path):
    result = report("single_photon", "data.csv", "--set", "eta=0.9", "-o", "page.html")
    page = Page(tmp_path / "page.html")
    assert "The kernel is nonclassical." in result.output
    assert "Warning" not in result.output
    assert not page.tags & {"b", "script", "link", "a"}
    assert all(text in page.text for text in ("<b>", "$x_$ 温度", *LABELS, "eta=0.9", "0.556"))
    assert {"<b>", "$x_$ 温度", *LABELS} <= set(page.pictures["Decision boundary"])
    assert len(page.pictures) == 6


def test_a_pair_circuit_is_reported_without_a_witness_and_replaces_no_file(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    report("measurement_induced", "data.csv")
    page = Page(tmp_path / "report-2.html")
    assert (tmp_path / "report.html").read_text() == "mine"
    assert "the witness does not apply" in page.text
    assert "Witness" not in page.pictures
    assert re.search(r"RBF baseline: .*\d%", page.text)


def test_data_that_do_not_fit_the_circuit_leave_no_page(tmp_path):
    result = report("entangled", "data.csv")
    assert result.exit_code == 1
    assert "takes 4 column(s)" in result.output
    assert not (tmp_path / "report.html").exists()


def test_the_data_are_never_the_output():
    assert "is an input" in report("coherent", "data.csv", "-o", "data.csv").output
