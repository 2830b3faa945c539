from pathlib import Path

import pytest

from fastlm import ArgumentError
from fastlm.outputs import path_for, protect_files


def test_each_id_has_its_own_file_inside_the_folder():
    ids = ["a/b.obj", "../b.obj", "/b.obj", "a//b.obj", "a%2Fb.obj", "..%2Fb.obj", "C:\\b.obj", "..", "./b.obj"]
    paths = [path_for("out", one, ".ply") for one in ids]
    assert paths[0] == Path("out/a/b.obj.ply")
    assert len(set(paths)) == len(ids)
    assert all(path.resolve().is_relative_to(Path("out").resolve()) for path in paths)


def test_an_input_is_known_under_another_name(tmp_path):
    (tmp_path / "in").write_text("x")
    (tmp_path / "link").hardlink_to(tmp_path / "in")
    protect_files(tmp_path / "new", tmp_path / "in", tmp_path / "absent", None)
    with pytest.raises(ArgumentError, match="is an input"):
        protect_files(tmp_path / "link", None, tmp_path / "in")
