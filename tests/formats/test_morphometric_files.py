"""Landmark Editor's files, NTS, NumPy's arrays, and other programs' names."""

import numpy as np
import pytest

from fastlm import LandmarkError, read_landmarks
from fastlm.core.writing.outputs import Outputs
from fastlm.formats import match_names, read_specimens
from fastlm.formats.labels import read_labels
from tests.reference.morphometric_files import COHORTS, POINTS, SINGLE


def read(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return read_specimens(folder / name)


@pytest.mark.parametrize("name", COHORTS)
def test_many_specimens(name, tmp_path):
    text, ids, names = COHORTS[name]
    found = read(tmp_path, name, text)
    assert list(found) == ids and {one.names for one in found.values()} == {names}
    np.testing.assert_array_equal([one.points for one in found.values()], POINTS)


@pytest.mark.parametrize("name", SINGLE)
def test_one_specimen(name, tmp_path):
    text, names = SINGLE[name]
    (found,) = read(tmp_path, name, text).values()
    assert found.names == names
    np.testing.assert_array_equal(found.points, POINTS[1])


@pytest.mark.parametrize("name", COHORTS | SINGLE)
def test_a_file_that_is_cut_before_its_last_number_is_refused(name, tmp_path):
    text = (COHORTS | SINGLE)[name][0].rstrip()
    for size in range(1, len(text.rsplit(None, 1)[0]) + 1):
        with pytest.raises(LandmarkError, match=name):
            read(tmp_path, name, text[:size])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.nts", "1 1 6 0 DIM=2\n1 2 3 4 5 6", "three dimensions"),
        ("a.nts", "1 1 6 0 DIM=3\n1 2 3\n4 x 6", "line 3: 'x' is not a number"),
        ("a.nts", "1 900000000L 900000000 0 DIM=3\na\n", "values and labels, and there are 1"),
        ("a.dta", "<stata_dta><header>", "is not NTS"),
        ("a.pts", "version: 1\nn_points: 1\n{\n1 2\n}", "is not Landmark Editor"),
        ("a.pts", "Version 1.0\n2\nn 1 2 3\nn 4 5 6", "more than once"),
    ],
)
def test_faults(name, text, cause, tmp_path):
    with pytest.raises(LandmarkError, match=cause):
        read(tmp_path, name, text)


def test_arrays(tmp_path):
    np.save(tmp_path / "one.npy", np.asfortranarray(POINTS[1], ">f4"))
    np.testing.assert_array_equal(read_landmarks(tmp_path / "one.npy").points, POINTS[1])
    np.savez_compressed(tmp_path / "all.npz", points=POINTS, ids=["a", "b"], names=["Nz", "Lex", "tip"])
    assert read_specimens(tmp_path / "all.npz")["b"].names == ("n", "ex_l", "tip")
    for name in ("one.npy", "all.npz"):
        data = (tmp_path / name).read_bytes()
        for size in range(1, len(data), 7):
            (tmp_path / name).write_bytes(data[:size])
            with pytest.raises(LandmarkError, match=name):
                read_specimens(tmp_path / name)


@pytest.mark.parametrize("array", [np.zeros((4, 2)), np.array([[None] * 3]), np.array([["a"] * 3]), np.zeros((0, 3))])
def test_arrays_of_other_things_are_refused(array, tmp_path):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(LandmarkError, match=r"a\.npy"):
        read_specimens(tmp_path / "a.npy")


def test_only_an_export_says_whose_its_rows_are(tmp_path):
    scans, path = dict.fromkeys(["2.obj", "10.obj"]), tmp_path / "rows.npy"
    np.save(path, POINTS)
    assert "does not say whose" in read_labels(path, scans, ()).unmatched[path]
    Outputs("export").write(path, path.read_bytes())
    np.testing.assert_array_equal(read_labels(path, scans, ()).found["2.obj"].points, POINTS[1])


def test_names_of_cliniface_and_eeg():
    given = {"Lex": "ex_l", "Rch": "ch_r", "Lsbal": "sbal_l", "Rchk": "chk_r", "Nz": "n", "LPA": "t_l", "rpa": "t_r"}
    assert match_names(given) == tuple(given.values())
    assert match_names(["rh", "ls", "li", "Llt", "Lp", "mls"]) == ("rh", "ls", "li", "Llt", "Lp", "mls")
    assert match_names(["nasion", "Tragion left"], ["Nz", "LPA", "RPA"]) == ("Nz", "LPA")
    assert match_names(["LPA", "t_l"]) == ("LPA", "t_l")
