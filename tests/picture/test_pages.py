import json
import math
import re

import pytest
from jinja2 import UndefinedError

from fastlm.picture.pages import render

ODD = "</script><b id='x'>&amp; {{ 1 }}"
PAGE = """{% extends "base.html" %}{% import "parts.html" as parts %}
{% block title %}{{ name }}{% endblock %}
{% block body %}{{ parts.table(["Scan", "mm"], [[name, size | number]]) }}{{ parts.data([name]) }}{% endblock %}
"""


@pytest.fixture
def template(tmp_path):
    (tmp_path / "page.html").write_text(PAGE)
    return tmp_path / "page.html"


def test_users_text_stays_text_in_elements_and_in_data(template):
    page = render(template, name=ODD, size=1234.56)
    assert page.startswith("<!doctype html>\n") and "<b " not in page and "1,234.6" in page
    assert json.loads(re.search('application/json">(.*?)</script>', page)[1]) == [ODD]


def test_an_unknown_number_is_a_dash_and_a_forgotten_value_an_error(template):
    assert '<td class="number">\N{EN DASH}</td>' in render(template, name="a", size=math.nan)
    with pytest.raises(UndefinedError):
        render(template, size=1)
