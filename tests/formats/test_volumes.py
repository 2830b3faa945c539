import gzip
import sys
from functools import cache

import nibabel
import nrrd
import numpy as np
import pytest
from pydicom import uid
from scipy.spatial import KDTree

import fastlm
from fastlm import ScanError, read_scan
from fastlm.formats.volumes import dicom_slices
from fastlm.geometry.transforms import compose, move
from tests.reference.phantoms import coarse_ct, mean_head
from tests.reference.volume_files import ENCODERS, LPS, write_enhanced, write_nifti, write_nrrd, write_series

WRITERS = {
    "head.nii": write_nifti,
    "HEAD.NII.GZ": write_nifti,
    "two.nii": lambda *given: write_nifti(*given, kind=nibabel.Nifti2Image),
    "lps.nrrd": write_nrrd,
    "ras.nrrd": lambda *given: write_nrrd(*given, space="right-anterior-superior", encoding="raw"),
    "las.nrrd": lambda *given: write_nrrd(*given, space="left-anterior-superior"),
    "series": write_series,
    "implicit": lambda *given: write_series(*given, uid.ImplicitVRLittleEndian, name="1.2.840.{}"),
    "enhanced.dcm": write_enhanced,
}


@cache
def expected():
    return fastlm.scan_from_volume(*coarse_ct())


def assert_same_skin(scan, within=0.1):
    vertices = move(LPS, scan.vertices) if scan.space == "LPS" else scan.vertices
    for one, other in (vertices, expected().vertices), (expected().vertices, vertices):
        assert np.percentile(KDTree(one).query(other[::20])[0], 75) < within


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_skin_in_its_own_frame(name, tmp_path):
    scan = read_scan(WRITERS[name](*coarse_ct(), tmp_path / name))
    assert scan.space == ("RAS" if "nii" in name.lower() or "as." in name else "LPS") and not scan.doubts
    assert_same_skin(scan)


def test_a_volume_states_its_scale_and_its_sides(tmp_path):
    result, truth = fastlm.detect(write_nifti(*coarse_ct(), tmp_path / "head.nii")), mean_head()[1]
    assert (result.scale_source, result.mm_per_unit) == ("stated", 1.0)
    assert all(np.linalg.norm(result.landmarks[name] - truth[name]) < 5 for name in ("ex_l", "ex_r", "ch_l", "prn"))


def test_bytes_and_nibabels_images(tmp_path):
    assert_same_skin(read_scan(write_nifti(*coarse_ct(), tmp_path / "a.nii.gz").read_bytes(), "nii.gz"))
    assert_same_skin(read_scan(write_enhanced(*coarse_ct(), tmp_path / "a.dcm").read_bytes(), "dcm"))
    assert_same_skin(fastlm.formats.as_scan(nibabel.Nifti1Image(*coarse_ct())))


def test_nifti_in_metres_with_only_a_qform_and_a_negative_slope(tmp_path):
    voxels, affine = coarse_ct()
    header = nibabel.Nifti1Image(voxels, None).header
    header.set_qform(np.diag([1e-3, 1e-3, 1e-3, 1]) @ affine, 1)
    header.set_xyzt_units("meter", "sec")
    header["scl_slope"], header["vox_offset"] = -1, 352
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(4) + (-voxels).tobytes("F"))
    assert_same_skin(read_scan(tmp_path / "a.nii"))


def test_unknown_sides_ask_for_review(tmp_path):
    voxels, affine = coarse_ct()
    torn = nibabel.Nifti1Image(voxels, affine)
    torn.header.set_qform(affine @ np.diag([-1, 1, 1, 1]), 1)
    torn.to_filename(tmp_path / "torn.nii")
    nrrd.write(str(tmp_path / "bare.nrrd"), voxels, {"spacings": [3.5, 2.5, 3], "encoding": "raw"})
    assert read_scan(tmp_path / "torn.nii").doubts
    assert "unknown_sides" in [reason.code for reason in fastlm.detect(tmp_path / "bare.nrrd").reasons]


def test_the_first_of_several_volumes_is_used(tmp_path):
    voxels, affine = coarse_ct()
    directions = {"space directions": np.vstack([np.full(3, np.nan), (LPS @ affine)[:3, :3].T])}
    write_series(0 * voxels, affine, tmp_path / "echoes", name="A{}", EchoNumbers=2)
    for path in (
        write_nifti(np.stack([voxels, 0 * voxels], axis=-1), affine, tmp_path / "a.nii.gz"),
        write_nrrd(np.stack([voxels, 0 * voxels]), affine, tmp_path / "a.nrrd", **directions),
        write_series(voxels, affine, tmp_path / "echoes", EchoNumbers=1),
    ):
        assert_same_skin(scan := read_scan(path))
        assert "2 volumes" in scan.notes[0]


@pytest.mark.parametrize("syntax", ENCODERS, ids=lambda syntax: syntax.keyword)
def test_compressed_series(syntax, tmp_path):
    assert_same_skin(read_scan(write_series(*coarse_ct(), tmp_path / "series", syntax)))


def test_a_decoder_that_dies_costs_one_scan(tmp_path, monkeypatch):
    folder = write_series(*coarse_ct(), tmp_path / "series", uid.JPEGLSLossless)
    dicom_slices._DECODER.stop()
    with monkeypatch.context() as patch, pytest.raises(ScanError, match="cannot be decoded"):
        (tmp_path / "dies.py").write_text("import os; os._exit(3)")
        patch.setattr(dicom_slices._DECODER, "_program", str(tmp_path / "dies.py"))
        read_scan(folder)
    assert_same_skin(read_scan(folder))


def test_a_tilted_gantry_uneven_slices_and_a_scout(tmp_path):
    voxels, affine = coarse_ct()
    padded = np.pad(voxels, [(0, 0), (0, len(voxels)), (0, 0)], mode="edge")
    sheared = np.stack([np.roll(plane, index // 2, axis=0) for index, plane in enumerate(padded)])[::2]
    tilt = compose([[2, 0, 0], [-1, 1, 0], [0, 0, 1]])
    assert_same_skin(read_scan(write_series(sheared, affine @ tilt, tmp_path / "tilted")), within=4)
    uneven = write_series(voxels, affine, tmp_path / "uneven", kept=[*range(40), *range(40, len(voxels), 2)])
    write_series(
        voxels, affine, uneven, kept=[0], name="scout.dcm", SeriesInstanceUID="9", ImageType=["A", "B", "LOCALIZER"]
    )
    assert_same_skin(read_scan(uneven), within=4)


def test_folders_that_are_not_one_whole_series(tmp_path):
    voxels, affine = coarse_ct()
    both = write_series(voxels[:9], affine, tmp_path / "both")
    write_series(voxels[:12], affine, both, name="{}.dcm", SeriesInstanceUID="1.2.9")
    gapped = write_series(voxels[:20], affine, tmp_path / "gapped", kept=[*range(8), *range(12, 20)])
    for path, cause in (
        (both, "several series, 2 of 12, 9"),
        (gapped, "slices are missing"),
        (both / "IM0000", "folder"),
    ):
        with pytest.raises(ScanError, match=cause):
            read_scan(path)


@pytest.mark.parametrize("name", ["head.nii", "HEAD.NII.GZ", "lps.nrrd", "ras.nrrd", "series", "enhanced.dcm"])
def test_cut_files_are_refused(name, tmp_path):
    voxels, affine = coarse_ct()
    path = WRITERS[name](voxels[30:40], affine, tmp_path / name)
    whole = (file := path / "IM0003" if path.is_dir() else path).read_bytes()
    for size in 0, 1, 100, 140, 200, 300, 347, 420, 500, 700, len(whole) // 2, len(whole) - 3:
        file.write_bytes(whole[:size])
        with pytest.raises(ScanError, match=file.name) as raised:
            read_scan(path)
        assert "no face" not in str(raised.value) and "\n" not in str(raised.value)


@pytest.mark.parametrize("name", ["HEAD.NII.GZ", "lps.nrrd"])
def test_damage_within_packed_voxels_is_noticed(name, tmp_path):
    content = bytearray(WRITERS[name](*coarse_ct(), tmp_path / name).read_bytes())
    content[len(content) // 2] ^= 1
    with pytest.raises(ScanError, match="cut or damaged"):
        read_scan(content, name.partition(".")[2])


def test_too_many_voxels_are_refused_from_the_header(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((1100, 1000, 1000))
    text = b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 1100 1000 1000\nspacings: 1 1 1\nencoding: gzip\n\n"
    folder = write_series(coarse_ct()[0][:9], coarse_ct()[1], tmp_path / "series", Rows=20_000, Columns=20_000)
    for given in (gzip.compress(header.binaryblock), "nii.gz"), (text, "nrrd"), (folder,):
        with pytest.raises(ScanError, match="the limit is 1,073,741,824"):
            read_scan(*given)


@pytest.mark.parametrize("name, module", [("head.nii", "nibabel"), ("lps.nrrd", "nrrd"), ("series", "pydicom")])
def test_a_missing_library_is_named(name, module, tmp_path, monkeypatch):
    path = WRITERS[name](coarse_ct()[0][:9], coarse_ct()[1], tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ScanError, match=rf"{module}.*fastlm\[volumes\]"):
        read_scan(path)


@pytest.mark.parametrize("name, left", [("head_t1.nii.gz", -1), ("thick_slices", 1)])
def test_real_mri(data, name, left):
    marks = fastlm.detect(data / "volumes" / name).landmarks
    assert 75 < left * (marks["ex_l"] - marks["ex_r"])[0] < 105
    assert -left * (marks["prn"] - marks["n"])[1] > 8 and 35 < (marks["n"] - marks["sn"])[2] < 65
