import re
from pathlib import Path

import h5py
import numpy as np
import pytest

from fastlm import ResultsError, open_results
from fastlm.batch.store import ResultsWriter, Source, write_results
from fastlm_schema import results as schema
from tests.batch.store.made_up import HEADER, NAMES, assert_same, made_up

MANUAL = Path(__file__).parents[3] / "docs" / "reference" / "results-file.md"
IDS = ("a/face.obj", "b/face.obj", "Zoë 顔.ply")


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "results.h5"
    write_results(path, {name: made_up(seed) for seed, name in enumerate(IDS)}, {"cut.obj": "it is cut"}, HEADER)
    return path


def test_every_field_comes_back(path):
    with open_results(path) as results:
        assert list(results) == sorted(IDS)
        assert results.failures == {"cut.obj": "it is cut"}
        assert "cut.obj" not in results and results.status("cut.obj") == "failed"
        for seed, name in enumerate(IDS):
            assert_same(results[name], made_up(seed))
            assert results.status(name) == made_up(seed).status
    assert [file.name for file in path.parent.iterdir()] == ["results.h5"]


def test_a_face_far_from_the_origin_keeps_its_precision(tmp_path):
    write_results(tmp_path / "far.h5", {"far": made_up(0, offset=1e7)})
    with open_results(tmp_path / "far.h5") as results:
        assert_same(results["far"], made_up(0, offset=1e7))


def test_one_landmark_across_the_file_and_its_journal(path):
    with ResultsWriter(path) as writer:
        writer.put("a/face.obj", made_up(7))
        writer.put("new.obj", made_up(8))
        writer.fail("b/face.obj", "no face")
        with open_results(path) as during:
            assert list(during) == ["Zoë 顔.ply", "a/face.obj", "new.obj"]
            expected = [made_up(seed).landmarks["ex_l"] for seed in (2, 7, 8)]
            np.testing.assert_array_equal(during.landmark("ex_l"), expected)
    with open_results(path) as after:
        np.testing.assert_array_equal(after.landmark("ex_l"), expected)
        with pytest.raises(KeyError, match="near matches: ex_l"):
            after.landmark("ex_L")


def test_reading_one_scan_touches_no_other(tmp_path):
    path = tmp_path / "results.h5"
    write_results(path, {f"{seed:02}": made_up(seed) for seed in range(40)}, header=HEADER)
    with h5py.File(path) as file:
        last = file["scans/dense_offsets"].id.get_chunk_info_by_coord((32, 0, 0)).byte_offset
    with path.open("rb+") as file:
        file.seek(last)
        file.write(b"damage")
    with open_results(path) as results:
        assert_same(results["00"], made_up(0))
        assert results.landmark("prn").shape == (40, 3)
        with pytest.raises(ResultsError, match="damaged"):
            results["39"]


def test_equal_contents_are_grouped(path):
    with ResultsWriter(path) as writer:
        for name, digest in (("x", "1"), ("y", "2"), ("z", "1")):
            writer.put(name, made_up(0), Source(sha256=digest))
        assert writer.duplicates == [("x", "z")]


def test_the_manual_names_all_that_the_file_holds():
    text = MANUAL.read_text(encoding="utf-8")
    for name in (*schema.ATTRIBUTES, *(name.split("/")[-1] for group in schema.GROUPS.values() for name in group)):
        assert f"`{name}`" in text


def test_the_manuals_example_reads_the_file_with_h5py_alone(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    (example,) = re.findall(r"```python\n(import json\n\nimport h5py.*?)```", MANUAL.read_text(encoding="utf-8"), re.S)
    found = {}
    exec(example, found)
    assert found["names"] == list(NAMES) and found["failures"] == {"cut.obj": "it is cut"}
    np.testing.assert_allclose(found["dense"], made_up(0).dense, rtol=0, atol=2e-5)
    np.testing.assert_array_equal(found["nose_tips"][1], made_up(0).landmarks["prn"])


def newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = schema.VERSION + 1


def unrelated(path):
    with h5py.File(path, "w") as file:
        file["temperatures"] = [1, 2, 3]


def incomplete(path):
    with h5py.File(path, "r+") as file:
        del file["scans/pose"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (newer, "newer than this fastlm reads"),
        (unrelated, "not a fastlm results file"),
        (incomplete, "damaged: scans/pose is missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
        (lambda path: path.write_text("v 0 0 0\n"), "not a fastlm results file"),
    ],
)
@pytest.mark.parametrize("opener", [open_results, lambda path: ResultsWriter(path, HEADER)])
def test_a_wrong_file_is_refused_and_left_alone(path, spoil, cause, opener):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(ResultsError, match=f"results.h5: .*{cause}"):
        opener(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_a_flipped_byte_never_gives_wrong_numbers(path):
    whole, refused = path.read_bytes(), 0
    for place in np.random.default_rng(0).integers(len(whole), size=40):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            with open_results(path) as results:
                for seed, name in enumerate(IDS):
                    assert_same(results[name], made_up(seed))
        except ResultsError:
            refused += 1
    assert refused > 10


def test_a_missing_file_and_a_closed_one_say_so(path):
    with pytest.raises(ResultsError, match="No such file"):
        open_results(path.with_name("other.h5"))
    with open_results(path) as results:
        pass
    with pytest.raises(ResultsError, match="closed"):
        results[IDS[0]]
