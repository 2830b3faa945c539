import os
import re
import sys
from dataclasses import replace
from html import unescape

import pytest

from fastlm.cohort.norms import learn_norms, save_norms
from tests.cohort.test_norms import TABLE, people, sheet
from tests.reference.true_results import face, hidden, result_of, run, stored

ODD = "a/<b>&amp;.ply"


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    doubted = replace(result_of(face(1)), reasons=("the fit is loose",), scale_source="unknown")
    stored(tmp_path / "r.h5", {ODD: hidden(result_of(0.8 * face(0)), t_l="outside"), "other.ply": doubted}, {"c": "no"})
    sheet(tmp_path, {ODD: (5.5, "M", "Jo Doe"), "other.ply": (50, "F", "")}, ("age", "sex", "remark"))
    return tmp_path


def page(*options, scan=ODD):
    run("report", "r.h5", "--scan", scan, "-o", "one.html", *options)
    with open("one.html", encoding="utf-8") as file:
        html = file.read()
    return html, " ".join(unescape(re.sub("<[^>]*>", " ", html.partition("<body>")[2])).split())


def test_the_page_holds_one_persons_measures_and_z_and_nothing_else_of_the_sheet(study):
    (study / "table.csv").write_text(TABLE)
    os.chmod("subjects.csv", 0o600)
    html, text = page("--subjects", "subjects.csv", "--norms", "table.csv", scan="<b>&amp;")
    width = 0.8 * float(sum((result_of(face(0)).landmarks["al_l"] - result_of(face(0)).landmarks["al_r"]) ** 2)) ** 0.5
    assert re.search(
        rf"Nose width al_r.al_l {width:.1f} mm \S+ 24.0 to 32.0 {re.escape(f'{(width - 28) / 2:+.1f}')}", text
    )
    assert "For research only" in text and "European ancestry" in text and ODD in text and "<b>" not in html
    assert "t_l is outside the scan: Skull base width" in text and "calipers" in text and html.count("<img") == 2
    assert "Jo Doe" not in html and "other.ply" not in html
    assert sys.platform == "win32" or not os.stat("one.html").st_mode & 0o077


def test_own_norms_add_a_map_where_they_cover_the_age(study):
    results, rows = people(40, 2)
    ages = sheet(study, {name: (5.5, row[1]) for name, row in rows.items()}, name="controls.csv")
    save_norms(learn_norms(results, ages), "norms.h5")
    options = "--subjects", "subjects.csv", "--norms", "norms.h5"
    assert page(*options)[0].count("<img") == 3
    html, text = page(*options, scan="other")
    assert html.count("<img") == 1 and "To review: the fit is loose" in text and "No length is given" in text
    assert "No z is given: too few controls are of this age and sex" in text and "Usual range" not in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--scan", "nobody"), "no scan is named"),
        (("--scan", "c"), "its status is failed"),
        (("--scan", "other", "--norms", "x.csv"), "needs --subjects"),
        (("--subjects", "subjects.csv"), "add --scan"),
    ],
)
def test_a_wrong_call_is_named(study, options, message):
    assert message in run("report", "r.h5", "-o", "one.html", *options, status=2)
