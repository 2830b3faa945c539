"""What a user's program sees of the package."""

import os
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.resources import files
from pathlib import Path

import pytest

import fastlm
from fastlm.cli import main

SCRIPT = """
import fastlm
reveal_type(fastlm.detect("face.obj").landmarks.names)
reveal_type(fastlm.geometry.FastMarcher)
fastlm.detcet("face.obj")
"""


def test_every_name_is_listed_and_none_is_loaded_early():
    program = "import sys, fastlm; print(*dir(fastlm)); print(*sys.modules); fastlm.evaluation.evaluate"
    names, loaded = map(str.split, subprocess.check_output([sys.executable, "-c", program], text=True).splitlines())
    assert {"detect", "evaluation", "Scan", "__version__"} <= set(names)
    assert not {"numpy", "numba", "h5py"} & set(loaded)
    assert all(hasattr(fastlm, name) for name in names)


def test_a_type_checker_knows_the_result_and_rejects_a_misspelt_name(tmp_path):
    pytest.importorskip("mypy")
    top = Path(fastlm.__file__).parents[1]
    paths = os.pathsep.join(str(top / part) for part in (".", "kernels", "data_schema"))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "--ignore-missing-imports", "-c", SCRIPT]
    said = subprocess.run(command, cwd=tmp_path, env=os.environ | {"MYPYPATH": paths}, capture_output=True, text=True)
    assert 'has no attribute "detcet"' in said.stdout and "Found 1 error" in said.stdout
    assert "tuple[str, ...]" in said.stdout.replace("builtins.", "") and '"Any"' not in said.stdout


def test_no_modules_import_each_other_in_a_circle():
    graph = pytest.importorskip("grimp").build_graph("fastlm", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    imports["fastlm.model.model"].remove("fastlm.detection.retemplating")
    imports["fastlm.core.result"].remove("fastlm.picture.faces")
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_every_package_is_marked_as_typed():
    """Once installed, an unmarked package is ignored, and the arrays whose types it names become Any."""
    for name in ("fastlm", "fastlm_kernels", "fastlm_schema"):
        assert files(name).joinpath("py.typed").is_file()


def test_each_command_bears_its_own_name():
    names = main.list_commands(None)
    assert [main.get_command(None, name).name for name in names] == names
