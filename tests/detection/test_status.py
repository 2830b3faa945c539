import re

import numpy as np
import pytest

import fastlm
from fastlm.recipe.population import Population
from fastlm.simulation import Scanner, scan_head, simulate


def scaled(scan, factor):
    return fastlm.Scan(scan.vertices * factor, scan.triangles)


def test_an_adult_at_a_childs_size_asks_for_review_unless_the_unit_is_stated(simulated):
    (reason,) = fastlm.detect(scaled(simulated.scan, 0.6)).reasons
    assert "proportions" in reason
    assert fastlm.detect(scaled(simulated.scan, 0.6), units=1 / 0.6).status == "ok"


def test_real_adults_pass_only_at_their_size(data):
    for name in ("cliniface.obj", "fidentis.obj", "meshmonk_face.obj", "turned_bust.ply"):
        scan = fastlm.read_scan(data / "scans" / name)
        assert [fastlm.detect(scaled(scan, factor)).status for factor in (0.6, 0.7, 1)] == ["review", "review", "ok"]


def test_infants_pass_only_at_their_size(data):
    population, rng = Population.in_folder(data / "populations"), np.random.default_rng(5)
    for years in (0.1, 1, 3):
        scan = scan_head(population.head(rng, "anny", years=years), Scanner(), rng).scan
        assert [fastlm.detect(scaled(scan, factor)).status for factor in (1, 1.6)] == ["ok", "review"]


def named(result):
    found = re.search(r"around (.*), although", " ".join(result.reasons))
    return found[1].split(", ") if found else []


@pytest.mark.parametrize("landmark_set", ["farkas", "ibug68"])
def test_placing_the_points_that_a_reason_names_clears_it(landmark_set):
    model, tried = fastlm.load_model(), 0
    for seed in range(8):
        made = simulate(model, seed, resolution=2)
        vertices, waves = made.scan.vertices, np.random.default_rng(seed).normal(0, 0.12, (3, 3))
        mouth = np.exp(-((np.linalg.norm(vertices - made.landmarks["sto"], axis=1, keepdims=True) / 32) ** 4))
        scan = fastlm.Scan(vertices + 4 * mouth * np.sin(vertices @ waves), made.scan.triangles)
        if names := named(fastlm.detect(scan, landmark_set=landmark_set)):
            barycentric = model.landmark_set(landmark_set)
            truth = dict(zip(barycentric.names, barycentric.on(made.dense), strict=True))
            result = fastlm.detect(scan, landmark_set=landmark_set, pinned={name: truth[name] for name in names})
            assert not result.reasons, names
            tried += 1
    assert tried >= 2
