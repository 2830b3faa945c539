"""Planes, regions and the measures that rest on them, on faces that are built to have a known value."""

from dataclasses import replace

import numpy as np
import pytest

import fastlm
from fastlm.batch.store import StoredTemplate
from fastlm.geometry.transforms import FLIP, move
from fastlm.measuring import measure, paths
from fastlm.measuring.planes import frankfort_frame
from fastlm.measuring.regions import REGIONS, region_mask, region_masks
from fastlm_kernels.normals import vertex_normals
from tests.reference.true_results import any_pose, face, header, hidden, result_of

# In the Frankfort frame. The E-line runs along (0, -4, -3), so that (0, -3, 4) / 5 is square to it.
LEFT = {"t": (70, 0, 0), "or": (35, 0, 80), "os": (33, 35, 88), "en": (16, 15, 82), "ex": (46, 15 + 30 * 0.1, 74)}
BUILT = {
    **{f"{name}_l": point for name, point in LEFT.items()},
    **{f"{name}_r": point * FLIP for name, point in LEFT.items()},
    **{"ch_r": (-25, -51, 90), "ch_l": (25, -49, 92), "n": (0, 25, 95)},
    **{"prn": (-1.5, -10, 125), "pg": (4, -70, 80), "ls": (7, -30 + 3, 110 - 4), "li": (-2, -50 - 1.5, 95 + 2)},
}


def built(seed=0, mm_per_unit=1.0, **changes):
    pose, marks = any_pose(seed, mm_per_unit), BUILT | changes
    plain = result_of(face(0), pose, mm_per_unit=mm_per_unit, scale_source="stated")
    points = dict(plain.landmarks.items()) | {name: move(np.linalg.inv(pose), np.array(marks[name])) for name in marks}
    return replace(plain, landmarks=fastlm.Landmarks(points, list(points.values())))


@pytest.mark.parametrize("mm_per_unit", [1.0, 1000.0])
def test_planes_and_lines_give_the_values_built_in(tmp_path, mm_per_unit):
    (tmp_path / "own.toml").write_text("""
        height = { to_plane = ["n"], plane = "frankfort" }
        depth = { to_plane = ["n"], plane = "coronal" }
        spanned = { to_plane = ["n"], plane = ["t_r", "t_l", "or_l"] }
        behind = { signed = ["n", "pg"], plane = "coronal" }
        profile = { distance = ["prn", "pg"], plane = "midsagittal" }
        off_axis = { to_line = ["prn", "t_l", "t_r"] }
        flat_angle = { angle = ["prn", "pg", "t_l", "or_l"], plane = "midsagittal" }
        share = { index = ["chin_deviation", "profile"] }
    """)
    table = measure(built(1, mm_per_unit), tmp_path / "own.toml")
    rise, slope = np.degrees(np.arctan([0.1, 2 / 50]))
    expected = {
        **{"chin_deviation": 4, "nasal_tip_deviation": -1.5, "upper_lip_to_e_line": -5, "lower_lip_to_e_line": 2.5},
        **{"canthal_tilt_l": rise, "canthal_tilt_r": rise, "mouth_tilt": slope, "share": 400 / 75},
        **{"height": 25, "depth": 95, "spanned": -25, "behind": -15, "profile": 75, "off_axis": np.hypot(10, 125)},
        "flat_angle": np.degrees(np.arccos(-0.6)),
    }
    assert {name: table[name][0] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_the_frankfort_frame_undoes_any_pose_and_unit():
    result = built(2, 25.4)
    np.testing.assert_allclose(frankfort_frame(result), any_pose(2, 25.4), atol=1e-6)
    crooked = built(2, t_l=(70, 3, 2))
    upright = move(frankfort_frame(crooked), np.array([crooked.landmarks[name] for name in ("t_l", "t_r")]))
    np.testing.assert_allclose([*upright[:, 1], *upright.sum(axis=0)], 0, atol=1e-9)


def test_another_landmark_set_takes_its_frame_from_the_dense_points():
    whole = result_of(face(0), any_pose(0))
    few = replace(whole, landmarks=fastlm.Landmarks(["a"], [[0, 0, 0]]))
    np.testing.assert_allclose(frankfort_frame(few), frankfort_frame(whole), atol=1e-9)
    with pytest.raises(fastlm.LandmarkError, match="t_l"):
        frankfort_frame(replace(few, template_id="other"))


def test_a_plane_needs_its_landmarks_seen_but_a_tilt_needs_no_ears():
    table = measure({"earless": hidden(built(), t_l="outside"), "glasses": hidden(built(), or_r="covered")})
    for name in ("chin_deviation", "canthal_tilt_l"):
        assert table.reasons[:, table.names.index(name)].tolist() == ["", "or_r is covered"]


def test_a_deviations_uncertainty_includes_its_planes():
    exact, rng = built(), np.random.default_rng(0)
    names, points = exact.landmarks.names, exact.landmarks.points
    noisy = [replace(exact, landmarks=fastlm.Landmarks(names, rng.normal(points, 2 / 2.146))) for _ in range(300)]
    table, truth = measure(dict(zip(map(str, range(300)), noisy, strict=True))), measure(exact)
    for name in ("chin_deviation", "upper_lip_to_e_line", "canthal_tilt_l"):
        stated = table.uncertainties[:, table.names.index(name)]
        assert (np.abs(table[name] - truth[name]) < stated).mean() == pytest.approx(0.9, abs=0.05)


def test_regions_hold_their_landmarks_and_mirror_each_other():
    template, marks = header().template, result_of(header().template.vertices).landmarks
    masks = region_masks(template)
    assert sum(masks.values()).max() == 1 and np.mean(sum(masks.values())) > 0.9
    places = {"nose": "prn", "upper_lip": "ls", "lower_lip": "li", "chin": "pg", "forehead": "m", "eye_r": "ps_r"}
    for region, name in (places | {"cheek_l": "chk_l", "jaw_r": "mb_r"}).items():
        assert masks[region][np.linalg.norm(template.vertices - marks[name], axis=1).argmin()], region
    assert (masks["cheek_l"][template.mirror] == masks["cheek_r"]).all()
    assert (region_mask(template, "cheek") == masks["cheek_l"] | masks["cheek_r"]).all()
    with pytest.raises(fastlm.ArgumentError, match="there are nose"):
        region_mask(template, "ear")


def test_a_built_models_template_gets_the_same_regions():
    own = header().template
    order = np.random.default_rng(0).permutation(len(own.vertices))
    other = region_masks(StoredTemplate("a child", 0.75 * face(1)[order], np.argsort(order)[own.triangles]))
    for name in REGIONS:
        mask = region_masks(own)[name][order]
        assert (mask & other[name]).sum() / (mask | other[name]).sum() > 0.75, name


def test_an_area_is_that_of_the_triangles_and_grows_with_the_square():
    template, dense = header().template, face(0)
    sides = dense[template.triangles[:, 1:]] - dense[template.triangles[:, :1]]
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2
    nose = areas @ region_mask(template, "nose")[template.triangles].mean(axis=1)
    table = measure({"a": result_of(dense, any_pose(0)), "b": result_of(0.5 * dense)})
    assert table["nose_area"] == pytest.approx([nose, nose / 4], rel=1e-5)


def test_a_region_raised_by_a_known_height_has_that_asymmetry():
    template = header().template
    even = (face(0) + face(0)[template.mirror] * FLIP) / 2
    normals = vertex_normals(even.astype(np.float32), template.triangles)
    raised = even + 2.0 * normals * region_mask(template, "jaw_l")[:, None]
    table = measure({"even": result_of(even, any_pose(0)), "raised": result_of(raised, any_pose(1))})
    assert table["jaw_asymmetry"] == pytest.approx([0, 2], abs=0.02)
    assert table["nose_asymmetry"] == pytest.approx([0, 0], abs=0.02)


def test_a_region_that_is_mostly_inferred_is_left_empty():
    table = measure(result_of(face(0), observed=~region_mask(header().template, "cheek_l")))
    reasons = dict(zip(table.names, table.reasons[0], strict=True))
    assert reasons["cheek_area_l"] == "too little of cheek_l is seen" and not reasons["cheek_area_r"]
    assert "on both sides" in reasons["cheek_asymmetry"] and not reasons["nose_asymmetry"]


def test_a_replayed_march_gives_what_the_faces_own_does(monkeypatch):
    twisted = face(2) + np.outer(25 * np.exp(-(((face(2) - [55, 0, -55]) / 18) ** 2).sum(axis=1)), [0.8, 0, 0.6])
    moved = result_of(face(1))
    points = dict(moved.landmarks.items()) | {"ch_l": moved.landmarks["nl_l"], "g": moved.landmarks["m"]}
    moved = replace(moved, landmarks=fastlm.Landmarks(points, list(points.values())))
    results = {"plain": result_of(face(0)), "swollen": result_of(twisted), "corrected": moved}
    replayed = measure(results)
    monkeypatch.setattr(paths, "MOST_GAIN", -1.0)
    np.testing.assert_allclose(replayed.values, measure(results).values, atol=0.15)
