"""Linear models of shape, against least squares done the slow way and against R."""

import shutil
import subprocess
from itertools import combinations

import numpy as np
import pytest

from fastlm import ArgumentError
from fastlm.cohort import align_results, fit_effects, permuting
from fastlm.cohort.design import make_design
from fastlm.cohort.strata import hypothesis_for, strata_of
from tests.reference.studies import bump, people, results_of, sheet_of, small_template

TOP = bump()[:, 2].argmax()


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def fit(faces, formula, seen=None, options=None, **columns):
    results = results_of(faces, seen)
    return fit_effects(results, sheet_of(results, **columns), formula, **{"permutations": 199} | (options or {}))


def residual(values, *columns):
    design = np.column_stack([np.ones(len(values)), *columns]).astype(float)
    return np.square(values - design @ np.linalg.lstsq(design, values, rcond=None)[0]).sum()


def aligned_landmarks(faces):
    return align_results(results_of(faces)).points.reshape(len(faces), -1)


def test_each_term_is_adjusted_for_those_that_do_not_contain_it(rng):
    age, group = rng.uniform(5, 50, 30), rng.choice(list("abc"), 30, p=[0.5, 0.3, 0.2])
    faces = people(rng, 30) + (age * (group == "b"))[:, None, None] * bump() / 5
    found = fit(faces, "age * group", options={"dense": False}, age=age, group=group)
    shapes, levels = aligned_landmarks(faces), group[:, None] == ["b", "c"]
    additive, full = residual(shapes, age, levels), residual(shapes, age, levels, age[:, None] * levels)
    expected = {"age": residual(shapes, levels) - additive, "group": residual(shapes, age) - additive}
    for (term, squares), df in zip({**expected, "age:group": additive - full}.items(), (1, 2, 2), strict=True):
        effect = found[term]
        assert (effect.df, effect.residual_df) == (df, 24)
        assert (effect.ss, effect.r2, effect.f) == pytest.approx(
            (squares, squares / residual(shapes), squares / df / (full / 24)), rel=1e-8
        )


R_PROGRAM = """
d <- read.csv("%s"); y <- as.matrix(d[grep("^X", names(d))])
tables <- lapply(seq_len(ncol(y)), function(j) summary(aov(y[, j] ~ group * visit + Error(person), d)))
for (stratum in 1:2) {
  squares <- Reduce(`+`, lapply(tables, function(one) one[[stratum]][[1]][["Sum Sq"]]))
  means <- squares / tables[[1]][[stratum]][[1]][["Df"]]
  cat(sprintf("%%.12g", head(means, -1) / tail(means, 1)), "")
}
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_repeat_scans_give_the_f_of_rs_split_plot_analysis(rng, tmp_path):
    faces = np.repeat(people(rng, 10), 3, axis=0) + 0.3 * (people(rng, 30) - small_template()[1])
    columns = {
        "person": np.repeat(list("abcdefghij"), 3),
        "visit": list("xyz") * 10,
        "group": list("p" * 15 + "q" * 15),
    }
    found = fit(faces, "group * visit", options={"dense": False}, **columns)
    table = np.column_stack([*columns.values(), aligned_landmarks(faces)])
    header = ",".join([*columns, *(f"X{number}" for number in range(table.shape[1] - 3))])
    np.savetxt(tmp_path / "d.csv", table, "%s", ",", header=header, comments="")
    program = R_PROGRAM % (tmp_path / "d.csv").as_posix()
    said = subprocess.run(["Rscript", "-"], input=program, capture_output=True, text=True, check=True).stdout
    assert [one.f for one in found.terms] == pytest.approx([float(word) for word in said.split()], rel=1e-7)
    assert [one.stratum for one in found.terms] == ["between", "within", "within"]


def test_p_is_the_share_of_all_the_ways_to_split_the_faces(rng):
    faces, group = people(rng, 8), np.arange(8) < 4
    faces[group] += 6 * bump()
    shapes = aligned_landmarks(faces)
    errors = [residual(shapes, np.isin(range(8), chosen)) for chosen in combinations(range(8), 4)]
    exact = np.mean(np.array(errors) <= residual(shapes, group) + 1e-6)
    found = fit(faces, "group", options={"dense": False, "permutations": 9999}, group=group)
    assert found["group"].p == pytest.approx(exact, abs=0.015)


@pytest.mark.parametrize("ample", [200, 0])
def test_permutations_with_holes_equal_a_refit_of_each_point(rng, monkeypatch, ample):
    monkeypatch.setattr(permuting, "AMPLE_FREEDOM", ample)
    monkeypatch.setattr(permuting, "MOST_LEVERAGE", 0)  # plain F
    age, dose, seen = rng.normal(size=20), rng.normal(size=20), rng.random((5, 20)) < 0.9
    values, design = rng.normal(size=(5, 1, 20)) * seen[:, None], make_design("age + dose", {"age": age, "dose": dose})
    hypothesis = hypothesis_for(design.terms[1], design, strata_of(np.arange(20), design))
    found = permuting.permutation_test(values, seen, hypothesis, 60, 3, lambda share: None)
    tested = hypothesis.tested[:, 0]

    def ratios(order, nuisance):
        for value, own in zip(values[found.tested, 0], seen[found.tested], strict=True):
            left = value[own] - np.polyval(np.polyfit(age[own], value[own], 1), age[own])
            others = [age[order][own]] * nuisance
            error = residual(left, *others, tested[order][own])
            yield (residual(left, *others) / error - 1) * (own.sum() - 2 - nuisance)

    peaks = [max(ratios(order, ample > 0)) for order in hypothesis.stratum.shuffles(60, np.random.default_rng(3))[0]]
    expected = [(1 + np.sum(np.array(peaks) >= f)) / 61 for f in ratios(np.arange(20), True)]
    assert len(expected) >= 4 and found.local_p[found.tested].tolist() == pytest.approx(expected)


def test_a_small_group_that_only_varies_more_is_seldom_a_finding(rng):
    group, found = np.arange(50) < 10, []
    design = make_design("group", {"group": group * 1.0})
    hypothesis = hypothesis_for(design.terms[0], design, strata_of(np.arange(50), design))
    for _ in range(100):
        values, seen = rng.normal(size=(10, 3, 50)) * np.where(group, 1.5, 1), np.ones((10, 50), bool)
        found.append(permuting.permutation_test(values, seen, hypothesis, 99, 0, lambda share: None))
    assert np.mean([one.f for one in found]) > 1.5  # so that F itself would mislead in most
    assert sum(one.p <= 0.05 for one in found) <= 12 and sum(one.local_p.min() <= 0.05 for one in found) <= 12


def test_a_swelling_is_mapped_in_mm_in_its_place_and_a_seed_repeats(rng):
    group, age = np.array(["case", "control"] * 20), np.linspace(10, 50, 40)
    faces = small_template()[1] + rng.normal(0, 0.2, (40, len(bump()), 3))
    faces += 2 * bump() * (group == "case")[:, None, None] + np.multiply.outer(age / 10, bump((0, 70, -20)))
    found, again = (fit(faces, "poly(age, 2) + group", group=group, age=age) for _ in range(2))
    effect, (contrast,), (growth,) = found["group"], found["group"].contrasts, found.terms[0].contrasts
    assert contrast.label == "group: case minus control" and effect.p == effect.p_local == effect.p_map[TOP] == 0.005
    assert contrast.shift[TOP] == pytest.approx([0, 0, 1.8], abs=0.25) and contrast.outward[TOP] > 1
    assert growth.label == "age: 45.897 minus 14.103" and growth.shift[:, 2].max() == pytest.approx(2.9, abs=0.4)
    np.testing.assert_array_equal(effect.p_map, again["group"].p_map)


@pytest.mark.parametrize("dense", [True, False])
def test_where_inferred_points_lie_changes_nothing(rng, dense):
    faces, group = people(rng, 30), np.arange(30) < 15
    chin = small_template()[1][:, 1] < -40
    seen = ~np.outer(group, chin) & (rng.random(faces.shape[:2]) < 0.97)
    plain, moved = (
        fit(faces + shift * ~seen[..., None], "group", seen, {"dense": dense}, group=group)["group"] for shift in (0, 8)
    )
    assert moved.f == pytest.approx(plain.f, rel=0.005) and moved.p > 0.05 and moved.p_local > 0.05
    assert np.isnan(moved.p_map[chin]).all() and np.isfinite(moved.p_map[~chin]).all()


@pytest.mark.parametrize(("title", "noise"), [("Subject ID", 1.5), ("remark", 0), ("remark", 0.1)])
def test_scans_of_one_person_count_once_by_a_column_or_by_their_likeness(rng, title, noise):
    faces, group, rows = people(rng, 24), np.arange(24) % 2, np.repeat(np.arange(24), 3)
    once = fit(faces, "group", group=group)["group"]
    scans = faces[rows] + rng.normal(0, noise, (72, *faces.shape[1:]))
    found = fit(scans, "group", group=group[rows], **{title: rows})
    assert found.people.tolist() == rows.tolist() and found["group"].residual_df == 22 and found.notes
    assert found["group"].p == pytest.approx(once.p, abs=0.1 if noise else 1e-9)
    assert fit(scans, "group", options={"person": "none"}, group=group[rows])["group"].residual_df == 70


def test_a_term_that_lies_partly_between_and_partly_within_people(rng):
    rows = np.r_[np.arange(20), np.arange(10)]
    state = np.array(["pre"] * 10 + ["control"] * 10 + ["post"] * 10)
    faces = people(rng, 20)[rows] + 3 * bump() * (state == "post")[:, None, None]
    effect = fit(faces, "state", state=state, patient=rows)["state"]
    pre, post = (contrast.shift[TOP, 2] for contrast in effect.contrasts)
    assert (effect.stratum, effect.df) == ("both", 2) and post - pre == pytest.approx(2.7, abs=0.3)


def test_size_needs_no_column_and_scans_without_a_value_are_named(rng):
    faces, center = people(rng, 12) * rng.uniform(0.8, 1.1, (12, 1, 1)), [1, 2, 3] * 4
    results = results_of(faces)
    sheet = sheet_of(results, center=center, patient=["yes", "no"] * 6)
    del sheet.columns["center"]["s003"]
    found = fit_effects(results, sheet, "shape ~ log(centroid_size) + center", permutations=9)
    np.testing.assert_allclose(found.variables["centroid_size"], np.delete(align_results(results, dense=True).sizes, 3))
    assert len({*found.people}) == 11 and "s003" in found.notes[0] and "write C(center)" in found.notes[1]
    assert len(fit_effects(results, sheet, "C(center)", permutations=9).terms[0].contrasts) == 2


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("age + weight", "no column 'weight'"),
        ("age + site", "site is constant"),
        ("age + I(age * 0)", r"I\(age \* 0\) is constant"),
        ("sex + age + months", "months is collinear with age"),
        ("sex * kind", "sex:kind is collinear.*no face"),
        ("age + code", "too many terms.*code takes 7"),
        ("log(age)", r"log\(age\) is not a finite"),
        ("age +", "'age \\+' cannot be used"),
        ("nope(age)", "cannot be used.*nope"),
        ("", "has no term"),
        ("age - 1", "drops the intercept"),
        ("age + (1|person)", "--person"),
        ("age + person", "person tells who is who"),
        ("age + sex + kind + I(age ** 2) + I(age ** 3)", "too many terms: sex cannot be tested.*4 people"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused_by_name(rng, formula, cause):
    age, sheet = np.arange(8), {"sex": "ffffmmmm", "kind": "aabbaaaa", "code": "abcdefgh", "person": "aabbccdd"}
    with pytest.raises(ArgumentError, match=cause):
        fit(people(rng, 8), formula, age=age, months=12 * age, site="x" * 8, **sheet)
