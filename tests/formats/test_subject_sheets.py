"""Subject sheets as labs save them."""

import numpy as np
import openpyxl
import pytest

from fastlm import ArgumentError
from fastlm.formats.subjects import read_subjects

IDS = ["site/a.ply", "site/b.ply", "c.obj"]
CLEAN = "scan,age,sex\na,7.5,F\nb,30,M\nc,41,F\n"


def joined(tmp_path, text, ids=IDS):
    (tmp_path / "subjects.csv").write_bytes(text.encode())
    return read_subjects(tmp_path / "subjects.csv", ids)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "Face study, 2020\n\n" + CLEAN.replace(",", "\t") + "\t\t\n",
        '"","Sex","Age (years)","File name"\n1,F,41,C.OBJ\n2,f,7.5,D:\\scans\\site\\a.ply\n3,M,30,site/b\n',
        "code,age,sex\na,7.5,F\ncode,age,sex\nb,30,M\nc,41,female\n",
    ],
)
def test_every_way_of_saving_gives_the_same_subjects(tmp_path, text):
    subjects = joined(tmp_path, text)
    assert subjects.numbers("age", IDS).tolist() == [7.5, 30, 41]
    assert subjects.texts("sex", IDS) == ["F", "M", "F"]
    assert subjects.is_numeric("age") and not subjects.is_numeric("sex") and not subjects.notes()


@pytest.mark.parametrize("cells", ["1,080.5;7.5", "1.080,5;7,5", "1\xa0080,5;7,500", "1'080.5;\uff17.500"])
def test_marks_for_thousands_and_slips_in_a_level(tmp_path, cells):
    subjects = joined(tmp_path, "scan;weight;group\na;{};CASE.\nb;{};case\nc;#DIV/0!;case".format(*cells.split(";")))
    np.testing.assert_array_equal(subjects.numbers("weight", IDS), [1080.5, 7.5, np.nan])
    assert subjects.texts("group", IDS) == ["case"] * 3


def test_a_workbook_with_a_cover_sheet_merged_cells_and_ids_that_lost_their_zeros(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet("data")
    for row in (["Study"], [], ["No", "ID", "group"], [1, 3, "case"], [2, 1, None], [3, 2, "none"]):
        sheet.append(row)
    sheet.merge_cells("C4:C5")
    book.save(tmp_path / "subjects.xlsx")
    ids = ["001.ply", "002.ply", "003.ply"]
    assert read_subjects(tmp_path / "subjects.xlsx", ids).texts("group", ids) == ["case", "none", "case"]


def test_what_does_not_fit_is_reported_and_never_guessed(tmp_path):
    ids = [*IDS, "other/b.ply"]
    subjects = joined(tmp_path, "scan,age,sex\nzed,1,F\na,7,F\nb,30,M\nc,NA,F\na.ply,8,f\n", ids)
    assert np.isnan(subjects.numbers("age", ids)).all()
    assert subjects.texts("sex", ids) == ["F", None, "F", None]
    assert (subjects.strays, subjects.ambiguous) == ({2: "zed"}, {4: "b"})
    assert subjects.unlisted == ("site/b.ply", "other/b.ply") and subjects.duplicates == {"site/a.ply": (3, 6)}
    assert subjects.notes()[-1] == "subjects.csv: empty cells in age: 2 (site/a.ply, c.obj)"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("30", "3o"), "line 3: '3o' in age is not a number"),
        (CLEAN.replace("30", "-99"), "line 3: '-99' in age looks like a code"),
        (CLEAN.replace("7.5", '"7,500"'), "decimal mark or one for thousands"),
        (CLEAN.replace("7.5", "7,5"), "line 2: it has 4 fields"),
        (CLEAN.replace("age", "years"), "no column 'age'; it has years, sex"),
        (CLEAN.replace("sex", "age"), "two columns have the title 'age'"),
        (CLEAN.partition("\n")[2], "a row of titles"),
        ("scan,age\nx,1\n", "no column names any of the scans"),
        ("left,right,age\na,b,1\nb,a,2\n", "could name the scans"),
    ],
)
def test_a_sheet_that_is_unclear_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ArgumentError, match=f"subjects.csv: .*{cause}"):
        joined(tmp_path, text).numbers("age", IDS)


def test_a_damaged_workbook_is_named(tmp_path):
    (tmp_path / "subjects.xlsx").write_text(CLEAN)
    with pytest.raises(ArgumentError, match=r"subjects\.xlsx: it is no readable workbook"):
        read_subjects(tmp_path / "subjects.xlsx", IDS)
