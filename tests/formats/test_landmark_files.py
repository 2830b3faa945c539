import csv
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlm import ArgumentError, LandmarkError, Landmarks, read_landmarks, write_landmarks
from fastlm.formats import match_names, read_specimens, write_csv
from fastlm.formats.landmarks import FORMATS
from fastlm.formats.landmarks.missing import blanked
from fastlm.formats.landmarks.naming import numbers_of, read_names, with_names
from tests.reference.landmark_files import FOREIGN, NAMES, POINTS, UNNAMED
from tests.reference.scan_files import write

SAMPLE = Landmarks(NAMES, POINTS)
FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "a;=1", "b\t=1", "c,=1", "d\n=1"]


@pytest.mark.parametrize("name", FOREIGN)
def test_files_of_other_programs(name, tmp_path):
    write(tmp_path / name, FOREIGN[name])
    assert read_landmarks(tmp_path / name) == Landmarks("123" if name in UNNAMED else NAMES, POINTS)


@pytest.mark.parametrize("format", FORMATS)
@given(
    st.dictionaries(
        st.text("ab1 _-=+@,;|\"'%#<>&[]é面", min_size=1, max_size=6).filter(lambda name: name == name.strip()),
        st.tuples(*[st.floats(-1e7, 1e7)] * 3).filter(lambda point: not np.isnan(blanked([point] * 2)).any())
        | st.just((np.nan,) * 3),
        min_size=1,
        max_size=4,
    )
)
def test_round_trip(tmp_path_factory, format, points):
    path = tmp_path_factory.getbasetemp() / f"round-trip{FORMATS[format]}"
    write_landmarks(points, path, format=format)
    names = map(str, range(1, len(points) + 1)) if format == "bare-csv" else points
    assert read_landmarks(path, known=()) == Landmarks(names, list(points.values()))


@pytest.mark.parametrize("format", ["csv", "wide-csv", "fcsv", "pp", "tps", "morphologika"])
def test_names_stay_text(format, tmp_path):
    path, landmarks = tmp_path / f"a{FORMATS[format]}", Landmarks(FORMULAS, np.ones((len(FORMULAS), 3)))
    write_landmarks(landmarks, path, format=format, scan="=evil.obj")
    for separator in ",;\t":
        with path.open(newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert not [cell for cell in cells if re.match(r'[ "]*[=+\-@]', cell)]
    assert read_landmarks(path) == landmarks


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "code",
    [
        *([value] * 3 for value in (9999, -9999, 999, -999, -999.99, 99999, -99, -1, -9, 0, 3.4e38)),
        [9999, 2, 3],
        [-999, -999, 999],
    ],
)
def test_a_code_is_a_missing_point(tmp_path, format, code):
    path, real = tmp_path / f"a{FORMATS[format]}", [[-1, -1, 1.5], [12.5, -3, 999], [1, 1, 1]]
    write_landmarks(Landmarks("abcde", [code, *real, code]), path, format=format)
    np.testing.assert_equal(read_landmarks(path).points, [[np.nan] * 3, *real, [np.nan] * 3])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tps", "LM3=2\n-1.00000 -1.00000 -1.00000\n2 4 6\nSCALE=0.5\n"),
        ("a.fcsv", "# CoordinateSystem = RAS\nn,-1,-1,-1\nsn,-1,-2,3\n"),
        ("a.csv", "label,r,a,s\nn,-1,-1,-1\nsn,-1,-2,3\n"),
        ("a.csv", "landmark;x;y;z\nn;-999,99;-999,99;-999,99\nsn;1;2;3\n"),
        ("a.csv", "landmark,x,y,z\nn,.,.,.\nsn,1,2,3\n"),
        ("a.csv", "landmark;x;y;z\nn;.;.;.\nsn;1,0;2;3\n"),
        ("a.csv", "landmark,x,y,z\nn,-,-,-\nsn,1,2,3\n"),
        ("a.lm3", "2 landmarks\nNasion\n9.999e+03 9.999e+03 9.999e+03\nNose tip\n1 2 3\n"),
        ("a.bnd", "7 -999 -999 -999\n8 1 2 3\n"),
        (
            "a.mrk.json",
            '{"markups": [{"type": "Fiducial", "coordinateUnits": "um", "controlPoints": '
            '[{"position": [9999, 9999, 9999]}, {"position": [1000, 2000, 3000]}]}]}',
        ),
    ],
)
def test_a_code_is_known_before_any_scale_or_change_of_axes(tmp_path, name, text):
    write(tmp_path / name, text)
    np.testing.assert_equal(read_landmarks(tmp_path / name).points, [[np.nan] * 3, [1, 2, 3]])


@pytest.mark.parametrize(
    "text",
    ["n\nalare left\n", "\ufeffName\r\nn\r\n\r\nalare left", "n; alare left", "landmark,x,y,z\nn,1,2,3\nalare left,,,"],
)
def test_names_come_from_a_list_or_a_landmark_file(tmp_path, text):
    write(tmp_path / "names.csv", text)
    assert read_names(str(tmp_path / "names.csv")) == read_names("n, alare left") == ("n", "alare left")


@pytest.mark.parametrize("given", ["n,n", "n,,sn", "absent.txt", 3, [], [1, 2], {"n", "sn"}])
def test_names_that_cannot_be_right_are_refused(given):
    with pytest.raises(ArgumentError):
        read_names(given)


def test_numbered_points_are_named_by_their_numbers():
    for numbers in (["2", "1"], ["1", "0"], ["F-2", "F-1"], ["LM02", "LM01"]):
        assert with_names(Landmarks(numbers, POINTS[:2]), ["a", "b"], "file").names == ("b", "a")
    assert not numbers_of(["ibug_1", "ibug_2"]) and not numbers_of(["a1", "b2"]) and not numbers_of(["1", "n"])
    with pytest.raises(LandmarkError, match="order is not known"):
        with_names(Landmarks(["F-1", "F-3"], POINTS[:2]), ["a", "b"], "file")


def test_unseen_points_keep_their_rows_for_r(tmp_path):
    """What Morpho's readers ask of a file. `test_other_readers.py` runs them, where they are installed."""
    for suffix in (".fcsv", ".mrk.json", ".pp"):
        write_landmarks(SAMPLE, tmp_path / f"a{suffix}")
    assert (tmp_path / "a.fcsv").read_text().splitlines()[-1].split(",")[1:4] == ["NA"] * 3
    points = json.loads((tmp_path / "a.mrk.json").read_text())["markups"][0]["controlPoints"]
    assert [(len(point["position"]), len(point["orientation"])) for point in points] == [(3, 9)] * 3
    assert points[2]["position"] == [None] * 3 and points[2]["positionStatus"] == "undefined"
    lines = [line for line in (tmp_path / "a.pp").read_text().splitlines() if "<point " in line]
    assert [re.findall(r'(?:active|name)="(.*?)"', line) for line in lines] == [["1", name.upper()] for name in NAMES]
    picked = [(point.get("name"), point.get("active")) for point in ElementTree.parse(tmp_path / "a.pp").getroot()]
    assert picked == list(zip(NAMES, "110", strict=True))


def test_write_csv_guards_text_and_leaves_numbers(tmp_path):
    write_csv(tmp_path / "a.csv", ["=a", "b"], [["-x", -1.5], [None, np.nan]])
    assert (tmp_path / "a.csv").read_text() == "'=a,b\n'-x,-1.5\n,\n"


@pytest.mark.parametrize("suffix", [".mrk.json", ".fcsv"])
@pytest.mark.parametrize("space", ["LPS", "RAS"])
def test_slicer_gets_the_space_of_the_scan(tmp_path, suffix, space):
    scan, path = tmp_path / "a.obj", tmp_path / f"a{suffix}"
    scan.write_text(f"# 3D Slicer output. SPACE={space}\n")
    write_landmarks(SAMPLE, path, scan=scan)
    assert space in path.read_text()
    assert "-1.5" not in path.read_text()
    assert read_landmarks(path, scan=scan) == SAMPLE


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "landmark,x,y,z\nprn,1,5,2,5,3,5\n", "line 2: .*decimal comma"),
        ("a.csv", "landmark;x;y;z\nprn;1,234;2;3\nn;1.5;2;3\n", "one decimal mark"),
        ("a.csv", "landmark,x,y,z\nprn,1,2,3\nprn,1,2,4\n", "line 3: .*given twice"),
        ("a.csv", "landmark,x,y,z\nprn,1,,3\n", "line 2: a coordinate is empty"),
        ("a.csv", "landmark,x,y,z\nprn,1,2,3\nn,1,2", "line 3: .*3 fields"),
        ("a.csv", "1,2,3\n,,\n4,5,6\n", "line 2: this row is empty"),
        ("a.csv", "1.5,2,oops\n4,5,6\n", "line 1: .*oops.* is neither a header"),
        ("a.csv", "scan,prn_x,prn_y,prn_z,n_x,n_y\na,1,2,3,4,5\n", "gives 'n' only two"),
        ("a.csv", "scan,landmark,x,y,z\na,n,1,2,3\nb,n,1,2,3\n", "holds 2 scans"),
        ("a.tps", "LM3=2\n1 2 3\n", "line 1: LM3=2 is followed by 1"),
        ("a.tps", "LM=1\n1 2\n", "two dimensions"),
        ("a.lm3", "2 landmarks\nNose tip\n1 2 3\n", "need 4 more lines"),
        ("a.pp", FOREIGN["picked.pp"][:-9], "not valid XML"),
        ("a.pp", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
        ("a.mrk.json", FOREIGN["ras.mrk.json"][:-9], "line 1: is not valid JSON"),
        ("a.txt", FOREIGN["york.morphologika"].replace("NA NA NA", ""), "need 3 points"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, name, text, cause):
    write(tmp_path / name, text)
    with pytest.raises(LandmarkError, match=f"{name}: .*{cause}"):
        read_landmarks(tmp_path / name)


def test_several_scans_in_one_table(tmp_path):
    write(tmp_path / "a.csv", "Subject,Landmark,X,Y,Z\n007,n,1,2,3\n,prn,4,5,6\n8,n,7,8,9\n")
    found = read_specimens(tmp_path / "a.csv")
    assert {scan: landmarks.names for scan, landmarks in found.items()} == {"007": ("n", "prn"), "8": ("n",)}


@pytest.mark.parametrize("sides", [("left", "right"), ("right", "left")])
def test_bosphorus_sides_follow_the_face(tmp_path, sides):
    points = {"Nose tip": "0 0 0", "Chin middle": "0 -70 -25"}
    for side, sign in zip(sides, "+-", strict=True):
        points[f"Outer {side} eye corner"], points[f"Inner {side} eye corner"] = f"{sign}45 35 -40", f"{sign}16 35 -35"
        points[f"{side.title()} mouth corner"] = f"{sign}25 -35 -25"
    write(tmp_path / "a.lm3", "8 landmarks\n" + "".join(f"{name}\n{point}\n" for name, point in points.items()))
    landmarks = read_landmarks(tmp_path / "a.lm3")
    assert [landmarks[name][0] for name in ("ex_l", "en_r", "ch_l")] == [45, -16, 25]


def test_spellings():
    spellings = ["Pronasale", "ex_L", "Exocanthion right", "LeftCheilion", "chR", "Nasion (n)", "Sn'", "my own"]
    assert match_names(spellings) == ("prn", "ex_l", "ex_r", "ch_l", "ch_r", "n", "sn", "my own")
    assert match_names(["prn", "Pronasale"]) == ("prn", "Pronasale")
    assert match_names("ABCD") == tuple("ABCD")


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(ArgumentError, match="state one of csv"):
        write_landmarks(SAMPLE, tmp_path / "a.xlsx")
