import csv
import os
import sys
from dataclasses import replace
from functools import cache

import h5py
import numpy as np
import pytest

import fastlm
from fastlm.cohort.norms import learn_norms, load_norms, save_norms
from fastlm.cohort.norms.curves import Controls, growth_curve, step_of
from fastlm.formats import write_csv
from fastlm.measuring import measure
from fastlm.measuring.regions import region_mask
from fastlm_kernels.normals import vertex_normals
from tests.reference.true_results import any_pose, face, header, hidden, result_of, run, stored

TABLE = """field,age_floor,age_ceiling,sex,n,mean,sd
nasalwidth,5,6,1,25,28,2
nasalwidth,6,7,1,6,29,2
nasalwidth,5,6,2,21,27,1.5
mandwidth,5,6,1,25,80,4
cutlowlipheight,5,6,1,25,10,1
"""


def size_at(age, sex):
    return 0.6 + 0.11 * np.log1p(age) + 0.03 * (sex == "M")


def shape(rng, age, sex):
    model = fastlm.load_model()
    modes = model.shape.modes[:30].astype(np.float32)
    return size_at(age, sex) * (model.template.vertices + np.tensordot(rng.normal(0, 0.7, 30), modes, 1))


@cache
def people(count, seed):
    rng = np.random.default_rng(seed)
    rows = {f"p{seed}-{n:03}": (round(rng.uniform(4, 16), 1), "MF"[n % 2]) for n in range(count)}
    return {name: result_of(shape(rng, *row), any_pose(n)) for n, (name, row) in enumerate(rows.items())}, rows


def sheet(folder, rows, titles=("age", "sex"), name="subjects.csv"):
    write_csv(folder / name, ["scan", *titles], [(scan, *row) for scan, row in rows.items()])
    return folder / name


@pytest.fixture(scope="module")
def norms(tmp_path_factory):
    results, rows = people(120, 0)
    folder = tmp_path_factory.mktemp("norms")
    save_norms(learn_norms(results, sheet(folder, rows), population="Test school"), folder / "norms.h5")
    return load_norms(folder / "norms.h5")


def test_a_curve_recovers_a_known_mean_and_spread():
    rng = np.random.default_rng(0)
    ages, sexes = rng.uniform(0, 30, 1500), rng.integers(0, 2, 1500)

    def truth(age, sex):
        return 20 + 4 * np.log1p(age) + sex * 3 / (1 + np.exp(14 - age)), 1 + age / 20

    mean, sd = growth_curve(Controls(step_of(ages), sexes, np.arange(1500)), rng.normal(*truth(ages, sexes)))
    for sex in (0, 1):
        at = np.array([1, 5, 10, 20, 28])
        true_mean, true_sd = truth(at, sex)
        assert (np.abs(mean[sex, step_of(at)] - true_mean) < 0.5 * true_sd).all()
        np.testing.assert_allclose(sd[sex, step_of(at)], true_sd, rtol=0.2)
    assert np.isnan(mean[:, step_of(np.array(31))]).all()


def test_repeat_scans_change_nothing_and_add_no_people():
    rng = np.random.default_rng(1)
    steps, sexes, values = step_of(rng.uniform(5, 9, 40)), np.arange(40) % 2, rng.normal(size=40)
    again = np.r_[np.arange(40), np.zeros(30, int), np.arange(10)]
    once = growth_curve(Controls(steps, sexes, np.arange(40)), values)
    np.testing.assert_allclose(
        growth_curve(Controls(steps[again], sexes[again], again), values[again]), once, atol=0.02
    )
    few = np.arange(80) % 8
    assert np.isnan(growth_curve(Controls(steps[few], sexes[few], few), values[few])).all()


def test_a_gap_in_the_ages_is_not_covered_and_a_lone_person_leaves_no_trace():
    rng = np.random.default_rng(2)
    ages, values = np.r_[rng.uniform(3, 6, 40), rng.uniform(20, 30, 40), 70], rng.normal(size=81)
    controls = Controls(step_of(ages), np.arange(81) % 2, np.arange(81))
    curve = growth_curve(controls, values)
    assert np.isfinite(curve[0, 0, step_of(np.array([2, 5, 7, 12, 25, 70]))]).tolist() == [0, 1, 0, 0, 1, 0]
    np.testing.assert_array_equal(growth_curve(controls, np.r_[values[:80], 1e3]), curve)


def test_held_out_controls_get_standard_scores(norms, tmp_path):
    results, rows = people(80, 1)
    scores = norms.score(measure(results), sheet(tmp_path, rows))
    assert "Test school: 120 people (60 female, 60 male)" in scores.reference
    assert np.isfinite(scores.z).mean() > 0.9 and abs(np.nanmean(scores.z)) < 0.15 and 0.85 < np.nanstd(scores.z) < 1.15
    maps = [norms.departure(results[name], *rows[name]).z for name in results if 5 < rows[name][0] < 15]
    assert abs(np.mean(maps)) < 0.15 and 0.85 < np.std(maps) < 1.15


def test_the_map_shows_a_swelling_in_its_place_at_its_height_and_nothing_unseen(norms):
    template, expected = header().template, norms.expected_face(10, "boy").vertices
    assert np.ptp(expected[:, 0]) == pytest.approx(size_at(10, "M") * np.ptp(template.vertices[:, 0]), rel=0.02)
    bump = 4 * np.exp(-(((template.vertices - [48, 5, -40]) / 12) ** 2).sum(axis=1))
    swollen = 1.1 * expected + bump[:, None] * vertex_normals(expected.astype(np.float32), template.triangles)
    chin = region_mask(template, "chin")
    found = norms.departure(result_of(swollen + 30 * chin[:, None], any_pose(0), observed=~chin), 10, "M")
    np.testing.assert_allclose(found.distance[~chin], bump[~chin], atol=0.3)
    assert np.isnan(found.z[chin]).all() and bump[np.nanargmax(found.z)] > 3 and np.nanmax(found.z) > 2
    with pytest.raises(fastlm.ArgumentError, match="too few controls"):
        norms.departure(result_of(swollen), 40, "M")


def test_no_z_is_given_without_grounds(norms, tmp_path):
    one = next(iter(people(80, 1)[0].values()))
    rows = {"fine": (120, "f"), "old": (480, "F"), "ageless": ("", "F"), "coded": (120, 2), "covered": (120, "F")}
    table = measure(dict.fromkeys([*rows, "unlisted"], one) | {"covered": hidden(one, al_l="covered")})
    scores, column = (
        norms.score(table, sheet(tmp_path, rows, ("Age (months)", "Gender"))),
        table.names.index("nose_width"),
    )
    assert scores.reasons[:, column].tolist() == [
        "",
        "too few controls are of this age and sex",
        "the sheet gives no age",
        "the controls' sex is female or male",
        "there is no value",
        "the scan has no row in the sheet",
    ]
    assert (np.isfinite(scores.z) == (scores.reasons == "")).all()
    with pytest.raises(fastlm.ArgumentError, match="480 years is no age"):
        norms.score(table, sheet(tmp_path, rows))
    with pytest.raises(fastlm.ArgumentError, match="another model"):
        replace(norms, model_digest="a").score(replace(table, model_digest="b"), sheet(tmp_path, {"fine": (9, "f")}))
    (tmp_path / "own.toml").write_text('nose_width = { distance = ["al_l", "n"] }\nw = { distance = ["al_l", "al_r"] }')
    own = norms.score(measure({"fine": one}, tmp_path / "own.toml", standard=False), tmp_path / "subjects.csv")
    assert own.reasons[0].tolist() == ["the norms lack this measure", ""]


def test_what_was_not_seen_or_is_in_doubt_has_no_say(tmp_path):
    results, rows = people(40, 2)
    rows, chin = {name: (8 + row[0] / 8, row[1]) for name, row in rows.items()}, region_mask(header().template, "chin")

    def learned(error):
        changed = dict(results)
        for name in list(results)[:8]:
            wrong = replace(results[name], dense=results[name].dense + error * chin[:, None], observed=~chin)
            changed[name] = hidden(wrong, pg="covered", gn="covered", sl="covered", me="covered")
        name = list(results)[9]
        changed[name] = replace(results[name], scale_source="unknown", mm_per_unit=1 + error / 100)
        changed["doubted"] = replace(results[name], dense=results[name].dense * (1 + error), reasons=("why",))
        return learn_norms(changed, sheet(tmp_path, rows | {"doubted": (9, "F")}))

    first, second = learned(0), learned(15)
    assert "40 people" in first.reference and any("scale is in doubt" in note for note in first.notes)
    np.testing.assert_allclose(
        second.expected_face(9, "F").vertices[chin].std(0), first.expected_face(9, "F").vertices[chin].std(0), atol=0.02
    )
    np.testing.assert_allclose(second.face.spread, first.face.spread, atol=0.02)
    for definition in ("area(chin)", "distance(al_l, al_r)"):
        row = first.definitions.index(definition)
        np.testing.assert_allclose(second.curves[row], first.curves[row], rtol=1e-3)


def test_the_published_table_is_used_only_where_it_applies(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    rows = {
        "boy": (5.5, "M"),
        "girl": (5, "female"),
        "few": (6, "M"),
        "old": (7, "M"),
        "young": (1, "M"),
        "coded": (5, 1),
    }
    table = measure(dict.fromkeys(rows, result_of(header().template.vertices)))
    scores = load_norms(tmp_path / "table.csv").score(table, sheet(tmp_path, rows))
    z, reasons = (dict(zip(table.names, one.T, strict=True)) for one in (scores.z, scores.reasons))
    width = table["nose_width"][0]
    np.testing.assert_allclose(z["nose_width"], [(width - 28) / 2, (width - 27) / 1.5, *[np.nan] * 4])
    assert (
        "too few" in reasons["nose_width"][2]
        and "age" in reasons["nose_width"][3]
        and "male" in reasons["nose_width"][5]
    )
    assert "calipers" in reasons["mandible_width"][0] and np.isnan(z["mandible_width"]).all()
    assert np.isfinite(z["cutaneous_lower_lip_height"][0]) and "European" in scores.reference


def test_every_comparable_field_of_the_real_table_has_a_measure(data, tmp_path):
    table = measure({"a": result_of(header().template.vertices)})
    scores = load_norms(data / "norms" / "3dfn_summary.csv").score(table, sheet(tmp_path, {"a": (25, "M")}))
    assert np.isfinite(scores.z).sum() == 26 and np.nanmax(np.abs(scores.z)) < 3


@pytest.mark.parametrize("text", ["", "scan,age\n", TABLE + "nasalwidth,7,8,1,many,1,1\n", "\x89HDF\r\n\x1a\n"])
def test_a_file_that_holds_no_norms_is_named(tmp_path, text):
    (tmp_path / "wrong.csv").write_bytes(text.encode("latin-1"))
    with pytest.raises(fastlm.ArgumentError, match=r"wrong\.csv"):
        load_norms(tmp_path / "wrong.csv")


def test_the_commands_learn_from_controls_and_add_z(tmp_path):
    results, rows = people(40, 2)
    rows = {name: (9, sex, "control" if n < 30 else "Case", name) for n, (name, (_, sex)) in enumerate(rows.items())}
    first = next(iter(results))
    path = stored(tmp_path / "results.h5", results | {"copy": results[first]})
    subjects = sheet(tmp_path, rows | {"copy": rows[first]}, ("age", "sex", "status", "subject"))
    os.chmod(subjects, 0o600)
    learn = "norms", path, "--subjects", subjects, "-o", tmp_path / "norms.h5"
    assert "too few controls" in run(*learn, "--where", "status=case", status=2)
    assert "=A town: 30 people" in run(*learn, "--where", "status=control", "--population", "=A town")
    assert sys.platform == "win32" or not (tmp_path / "norms.h5").stat().st_mode & 0o077
    assert first.encode() not in (tmp_path / "norms.h5").read_bytes()
    with h5py.File(tmp_path / "norms.h5") as file:
        assert not {30, 31, 41} & {size for array in file.values() for size in array.shape}
    score = "measure", path, "--subjects", subjects, "--norms", tmp_path / "norms.h5", "-o"
    assert "Reference: =A town" in run(*score, tmp_path / "long.csv")
    run(*score, tmp_path / "wide.csv", "--wide")
    long, wide = (
        list(csv.DictReader((tmp_path / n).read_text("utf-8").splitlines())) for n in ("long.csv", "wide.csv")
    )
    assert [row["z"] for row in long if row["measure"] == "nose_width"] == [row["nose_width_z"] for row in wide]
    assert all(row["z"] and row["reference"].startswith("'=A town") for row in long)
    assert (long[0]["status"], long[0]["subject_status"], wide[0]["age"]) == ("ok", "control", "9")
    assert "needs --subjects" in run(
        "measure", path, "--norms", tmp_path / "norms.h5", "-o", tmp_path / "x.csv", status=2
    )
    assert "not a fastlm norms" in run(*score[:-2], path, "-o", tmp_path / "x.csv", status=2)


def test_a_part_that_few_controls_show_is_not_stored_and_the_rest_is_mapped(tmp_path):
    (results, rows), chin = people(40, 2), region_mask(header().template, "chin")
    bearded = {name: replace(one, observed=~chin | (n < 3)) for n, (name, one) in enumerate(results.items())}
    norms = learn_norms(bearded, sheet(tmp_path, {name: (9, row[1]) for name, row in rows.items()}))
    assert np.isnan(norms.face.mean[chin]).all() and not norms.face.growth[:, chin].any()
    z = norms.departure(result_of(face(0)), 9, "F").z
    assert np.isnan(z[chin]).all() and np.isfinite(z[~chin]).mean() > 0.95
