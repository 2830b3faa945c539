import pytest

from fastlm import ArgumentError, LandmarkError
from fastlm.formats.labels import read_labels
from fastlm.formats.listing import list_scans

SCANS = dict.fromkeys(["a/face.obj", "b/face.obj", "b/Ann.v2.PLY", "bob.obj", "bob.ply", "10:30.obj"])


def make(folder, *names, text=""):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_ids_are_paths_below_the_folder(tmp_path):
    make(tmp_path, "a/face.obj", "b/face.OBJ", "b/face.mtl", "b/._face.obj", ".trash/old.obj")
    assert list(list_scans(tmp_path)) == ["a/face.obj", "b/face.OBJ"]
    assert list(list_scans([tmp_path / "b", tmp_path / "a/face.obj", tmp_path / "b"])) == ["a/face.obj", "b/face.OBJ"]
    assert list(list_scans(tmp_path / "a/face.obj")) == ["face.obj"]
    assert list(list_scans(tmp_path / "b", root=tmp_path)) == ["b/face.OBJ"]


def test_a_link_to_a_folder_above_adds_nothing(tmp_path, symlink):
    make(tmp_path, "a/face.obj")
    symlink(tmp_path / "a" / "loop", tmp_path)
    assert list(list_scans(tmp_path)) == ["a/face.obj"]


def test_nothing_to_list(tmp_path):
    with pytest.raises(ArgumentError, match="no scans were found"):
        list_scans(tmp_path)
    with pytest.raises(ArgumentError, match="no such file"):
        list_scans(tmp_path / "typo")
    make(tmp_path, "a/face.obj")
    with pytest.raises(ArgumentError, match="not below the root"):
        list_scans(tmp_path / "a", root=tmp_path / "b")


@pytest.mark.parametrize(
    ("name", "scan_id"),
    [
        ("a/face.obj.csv", "a/face.obj"),
        ("b/face.csv", "b/face.obj"),
        ("ann.v2.CSV", "b/Ann.v2.PLY"),
        ("10%3A30.obj.csv", "10:30.obj"),
        ("rater 1/bob.ply.csv", "bob.ply"),
    ],
)
def test_a_file_is_matched_by_its_name(tmp_path, name, scan_id):
    make(tmp_path, name, text="landmark,x,y,z\nPronasale,1,2,3\n")
    for given in (tmp_path, tmp_path / name):
        labels = read_labels(given, SCANS, ["prn"])
        assert list(labels.found) == [scan_id] and labels.found[scan_id]["prn"].tolist() == [1, 2, 3]


def test_a_table_is_matched_by_its_scan_column(tmp_path):
    make(tmp_path, "all.csv", text="scan,landmark,x,y,z\nbob.obj,prn,1,2,3\na\\face,prn,4,5,6\neve,prn,7,8,9\n")
    make(tmp_path, "README.txt", text="Clicked in March.")
    labels = read_labels(tmp_path, SCANS, ["prn"])
    assert {name: points["prn"][0] for name, points in labels.found.items()} == {"bob.obj": 1, "a/face.obj": 4}
    assert "no scan is named eve" in labels.unmatched[tmp_path / "all.csv"] and len(labels.unmatched) == 2


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("face.csv", "landmark,x,y,z\nprn,1,2,3\n", "fits both a/face.obj and b/face.obj"),
        ("bob.csv", "landmark,x,y,z\nprn,1,2,3\n", "fits both bob.obj and bob.ply"),
        ("bob.obj.csv", "scan,landmark,x,y,z\na/face.obj,prn,1,2,3\n", "named after bob.obj, but holds a/face.obj"),
        ("b/ann.v2.csv", "landmark,x,y,z\nprn,1,2,3\n", "holds other landmarks"),
        ("bob.obj.csv", "", "empty"),
    ],
)
def test_a_doubtful_match_is_refused(tmp_path, name, text, cause):
    make(tmp_path, "ann.v2.csv", text="landmark,x,y,z\nprn,0,0,0\n")
    make(tmp_path, name, text=text)
    with pytest.raises(LandmarkError, match=cause):
        read_labels(tmp_path, SCANS, ["prn"])
