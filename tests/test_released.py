"""Every import path and public name in the manual of 0.1.0. The calls and options in interface.json are read off 0.1.0.

Its walk-throughs are run by test_walkthroughs.py.
"""

import inspect
import json
import pkgutil
import typing
from functools import reduce
from pathlib import Path

import pytest

import fastlm
from fastlm.cli import main

RELEASED = json.loads((Path(__file__).parent / "fixtures" / "manual-0.1.0" / "interface.json").read_bytes())
# A call, and the members of what it returns.
MEMBERS = {
    "detect": "landmarks dense triangles template_id observed visibility occluded occlusion_class uncertainty pose "
    "mm_per_unit scale_source status reasons notes manual _repr_png_",
    "detect_many": "ok review failures processed duplicates warnings",
    "open_results": "failures status landmark column automatic corrections source duplicates landmark_names template "
    "header __getitem__ __contains__ __len__ __iter__ __enter__",
    "load_model": "mean_face with_template with_landmarks save",
    "read_landmarks": "names points",
    "read_scan": "vertices triangles",
    "measuring.measure": "ids values uncertainties reasons __getitem__",
    "cohort.study": "ids sizes mean_face components outliers asymmetry gaps",
    "cohort.align_results": "points",
    "cohort.align": "poses",
    "evaluation.evaluate": "errors",
    "geometry.curvature": "mean gaussian curvedness principal",
}


@pytest.mark.parametrize("name", RELEASED["calls"])
def test_a_call_keeps_its_path_and_its_arguments(name):
    """A keyword ends in "=", and the others keep their order. No new argument is required."""
    signature, words = inspect.signature(pkgutil.resolve_name(name)), RELEASED["calls"][name].split()
    ordered, keywords = [word for word in words if "=" not in word], [word[:-1] for word in words if "=" in word]
    bound = signature.bind(*ordered, **{word: word for word in keywords})
    assert bound.arguments == {word: word for word in ordered + keywords}


@pytest.mark.parametrize("name", MEMBERS)
def test_what_a_call_returns_keeps_its_members(name):
    kind = typing.get_type_hints(pkgutil.resolve_name(f"fastlm.{name}"))["return"]
    # A member is a method or property, a field, or is set by the constructor.
    members = {*dir(kind), *getattr(kind, "__dataclass_fields__", ()), *kind.__init__.__code__.co_names}
    assert set(MEMBERS[name].split()) <= members


def test_the_classes_keep_their_names_and_their_bases():
    for name in ("ScanError", "LandmarkError", "ModelError", "ResultsError", "OutputError", "ArgumentError"):
        assert issubclass(getattr(fastlm, name), fastlm.FastlmError)
    assert issubclass(fastlm.NoFaceError, fastlm.ScanError) and issubclass(fastlm.ArgumentError, ValueError)
    assert issubclass(pkgutil.resolve_name("fastlm.training.TrainingWarning"), Warning)
    assert typing.get_type_hints(fastlm.detect)["return"] is fastlm.Result


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_a_command_keeps_its_options(name):
    command = reduce(lambda group, word: group.get_command(None, word), name.split(), main)
    options = {option for parameter in command.params for option in parameter.opts + parameter.secondary_opts}
    assert set(RELEASED["commands"][name].split()) <= options


def test_the_recipe_keeps_its_path_and_its_options():
    command = pkgutil.resolve_name("fastlm.recipe.__main__:main")
    assert {"--ict", "--anny", "--only", "--effort", "-o"} <= {option for one in command.params for option in one.opts}
