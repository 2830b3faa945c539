import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest

import fastlm
from fastlm.geometry.mesh import edges_of
from fastlm.model.model import SHIPPED

CONTRACT = "g n se prn c sn ls sto li sl pg gn", "en ex ps pi al ac sbal cph ch zy go t obi"


def test_the_shipped_model_is_small_symmetric_and_has_the_promised_landmarks():
    model = fastlm.load_model()
    names, template = model.landmark_set().names, model.template
    assert SHIPPED.stat().st_size < 20e6 and len(names) >= 85
    assert {*CONTRACT[0].split(), *(f"{name}_{side}" for name in CONTRACT[1].split() for side in "lr")} <= set(names)
    assert np.array_equal(template.vertices[template.mirror] * [-1, 1, 1], template.vertices)
    edges, sharing = edges_of(template.triangles)
    assert (
        sharing.max() == 2 and len(template.vertices) - len(edges) + len(template.triangles) == 0
    )  # a disc with a slit


def test_saving_and_pickling_keep_the_whole_model(tmp_path):
    model = fastlm.load_model()
    model.save(tmp_path / "copy.h5")
    assert fastlm.load_model(tmp_path / "copy.h5").digest == pickle.loads(pickle.dumps(model)).digest == model.digest


def test_points_picked_on_the_mean_face_become_the_landmarks(simulated, plain):
    model = fastlm.load_model()
    custom = model.with_landmarks(fastlm.Landmarks(["mole"], model.mean_face.vertices[[1234]]))
    result = fastlm.detect(simulated.scan, model=custom)
    assert result.landmarks["mole"] == pytest.approx(plain.dense[1234], abs=1e-3) and result.uncertainty["mole"] > 0
    with pytest.raises(fastlm.LandmarkError, match="far from the mean face: stray"):
        model.with_landmarks(fastlm.Landmarks(["stray"], [[0, 0, 50]]))


def newer(file):
    file.attrs["format_version"] = 99


def incomplete(file):
    del file["locator/fine/first/scales"]


def astray(file):
    file["template/triangles"][0, 0] = 10**6


def terse(file):
    for name in (
        f"locator/{level}/third/{part}" for level in ("coarse", "fine") for part in ("weights", "scales", "biases")
    ):
        file[name] = file.pop(name)[:, :9]


def blind(file):
    file["locator/views"][0, 0] = 4


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "newer"),
        (incomplete, "is missing"),
        (astray, "does not exist"),
        (blind, "does not exist"),
        (terse, "outputs"),
    ],
)
def test_a_model_that_would_mislead_a_kernel_is_refused(tmp_path, spoil, message):
    path = shutil.copy(SHIPPED, tmp_path / "bad.h5")
    with h5py.File(path, "r+") as file:
        spoil(file)
    with pytest.raises(fastlm.ModelError, match=rf"bad\.h5: .*{message}"):
        fastlm.load_model(path)


def test_a_damaged_cut_or_missing_model_is_refused(tmp_path):
    whole = SHIPPED.read_bytes()
    (tmp_path / "cut.h5").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "damaged.h5").write_bytes(whole[:2_000_000] + b"damage" + whole[2_000_006:])
    for name in ("cut.h5", "damaged.h5", "absent.h5"):
        with pytest.raises(fastlm.ModelError, match=name):
            fastlm.load_model(tmp_path / name)


@pytest.mark.parametrize(
    ("stage", "change"),
    [
        ("pose_estimator", {"spacing": 7}),
        ("regressor", {"steps": ((3.6, 9, 5.5), (2, 5, 3))}),
        ("sfam", {"relief": 6}),
    ],
)
def test_a_stage_sees_through_the_layout_that_its_model_stores(simulated, tmp_path, stage, change):
    shipped, method = fastlm.load_model(), "sfam" if stage == "sfam" else "auto"
    part = getattr(shipped, stage)
    replace(shipped, **{stage: replace(part, layout=replace(part.layout, **change))}).save(tmp_path / "other.h5")
    other = fastlm.load_model(tmp_path / "other.h5")
    assert other.digest != shipped.digest
    ours, theirs = (fastlm.detect(simulated.scan, model=model, method=method).dense for model in (shipped, other))
    assert 0.001 < np.abs(ours - theirs).max() < 10


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("finder/layout", "[49, 41]", "[9, 41]"),
        ("locator/layout", "[0, 2, 1, 3]", "[0, 2, 1, 9]"),
        ("sfam/layout", "[221, 171]", "[0, 171]"),
        ("classifier/regions/layout", '"side": 50', '"side": 5'),
    ],
)
def test_a_layout_that_would_mislead_a_kernel_is_refused(tmp_path, name, old, new):
    fastlm.load_model().save(tmp_path / "bad.h5")
    with h5py.File(tmp_path / "bad.h5", "r+") as file:
        file[name][()] = file[name].asstr()[()].replace(old, new)
    with pytest.raises(fastlm.ModelError, match=r"bad\.h5"):
        fastlm.load_model(tmp_path / "bad.h5")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size to stand in for a full disk")
def test_a_full_disk_is_an_error_and_leaves_no_model(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))"
    program = f"import fastlm; model = fastlm.load_model(); {limit}; model.save('new.h5')"
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 1 and "OutputError: new.h5: cannot be written" in ended.stderr
    assert not list(tmp_path.glob("*new.h5*"))
