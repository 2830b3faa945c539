"""`build_model`, `fastlm build` and `fastlm model`, from end to end."""

import h5py
import numpy as np
import pytest
from click.testing import CliRunner

import fastlm
from fastlm.cli import main
from fastlm.geometry.transforms import fit_pose, move
from fastlm.simulation import simulate
from tests.reference.meshes import sphere

CORE = ("en_l", "en_r", "ex_l", "ex_r", "prn", "sn", "ch_l", "ch_r", "ls", "li")
SMALL = {"seeds": 1500, "samples": 500, "jobs": 1}


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def core_error(result, person):
    return np.mean([np.linalg.norm(result.landmarks[name] - person.landmarks[name]) for name in CORE])


@pytest.fixture(scope="module")
def people():
    return [simulate(fastlm.load_model(), seed, resolution=2.2) for seed in range(9)]


@pytest.fixture(scope="module")
def built(people, tmp_path_factory):
    """A folder of seven faces, one of them a point cloud in metres, and three bad scans; and what the command said."""
    folder = tmp_path_factory.mktemp("build")
    scans = [person.scan for person in people[:6]] + [fastlm.Scan(people[6].scan.vertices / 1000)]
    for number, scan in enumerate(scans):
        fastlm.write_scan(scan, folder / "scans" / f"person{number}.ply")
    fastlm.write_scan(fastlm.Scan(*sphere(3, 90)), folder / "scans" / "ball.ply")
    (folder / "scans" / "torn.ply").write_text("ply\nformat")
    scan = people[7].scan
    x, y, _ = move(people[7].pose, scan.vertices).T
    kept = ((x > -22) & (y > -22))[scan.triangles].all(axis=1)
    fastlm.write_scan(fastlm.Scan(scan.vertices, scan.triangles[kept]), folder / "scans" / "part.ply")
    return folder, run("build", folder / "scans", "-o", folder / "model.h5", "--seeds", 1500, "--samples", 500, "-j", 1)


def test_bad_scans_are_left_out_and_listed(built):
    folder, said = built
    assert said.exit_code == 1 and "from 7 scans (3 left out)" in said.stdout and "can reveal" in said.stdout
    with fastlm.open_results(folder / "model.results.h5") as results:
        assert sorted(results.failures) == ["ball.ply", "part.ply", "torn.ply"]
        assert "no face" in results.failures["ball.ply"]
        assert all(reason in said.stderr for reason in results.failures.values())


def test_the_scans_own_correspondences_are_in_their_own_frames(built, people):
    with fastlm.open_results(built[0] / "model.results.h5") as results:
        assert np.mean([core_error(results[f"person{number}.ply"], people[number]) for number in range(6)]) < 2
        cloud = results["person6.ply"]
    assert cloud.mm_per_unit == 1000
    assert np.linalg.norm(1000 * cloud.landmarks["prn"] - people[6].landmarks["prn"]) < 3


def test_the_model_is_its_own_and_fits_a_stranger(built, people):
    model, shipped = fastlm.load_model(built[0] / "model.h5"), fastlm.load_model()
    assert len(model.template.vertices) == 2000 and model.template.id != shipped.template.id
    assert list(model.landmark_sets) == list(shipped.landmark_sets)
    assert core_error(fastlm.detect(people[8].scan, model=model, method="dense"), people[8]) < 3


def test_the_radius_holds_strangers_landmarks(built):
    model, errors, radii = fastlm.load_model(built[0] / "model.h5"), [], []
    for person in (simulate(fastlm.load_model(), seed, resolution=2.0) for seed in range(40, 44)):
        result = fastlm.detect(person.scan, model=model)
        errors += [np.linalg.norm(point - person.landmarks[name]) for name, point in result.landmarks.items()]
        radii += result.uncertainty.values()
    assert np.mean(np.less(errors, radii)) > 0.8 and np.mean(radii) < 2.5 * np.mean(errors)


def test_the_model_holds_nothing_about_one_person(built):
    assert b"person" not in (built[0] / "model.h5").read_bytes()
    with h5py.File(built[0] / "model.h5") as file:
        assert set(file) == {"template", "shape", "landmark_set_names", "landmark_sets", "finder", "validation"}


def test_a_crop_the_papers_method_and_the_warning(people):
    scan, calls = people[5].scan, []
    rough = fastlm.Scan(
        scan.vertices, scan.triangles[np.abs(move(people[5].pose, scan.vertices)[scan.triangles[:, 0], 0] - 35) > 20]
    )
    with pytest.warns(UserWarning, match="1 of 6 scans were left out.*\nscan 5: it matches the other faces badly"):
        model = fastlm.build_model(
            [*(person.scan for person in people[:5]), rough],
            crop=70,
            rounds=0,
            progress=lambda *at: calls.append(at),
            **SMALL,
        )
    assert 65 < np.linalg.norm(model.mean_face.vertices, axis=1).max() < 78
    assert "ch_l" in model.landmark_set().names and "go_l" not in model.landmark_set().names
    assert calls[0][0] == 0 and calls[-1][0] == calls[-1][1] and calls == sorted(calls)


def test_the_first_face_does_not_bias_the_mean(built, people, monkeypatch):
    monkeypatch.setattr("fastlm.training.building.deforming.KNOTS", 200)  # for speed
    means = []
    for first in (0, 3):
        monkeypatch.setattr("fastlm.training.building.rounds.most_typical", lambda *_, first=first: first)
        model = fastlm.build_model([person.scan for person in people[:5]], rounds=2, crop=90, **SMALL)
        means.append(
            model.landmark_set()
            .take([model.landmark_set().names.index(name) for name in CORE])
            .on(model.template.vertices)
        )
    firsts = [np.array([people[first].landmarks[name] for name in CORE]) for first in (0, 3)]
    apart, firsts_apart = (np.linalg.norm(move(fit_pose(a, b), a) - b, axis=1).mean() for a, b in (means, firsts))
    assert apart < firsts_apart / 4


def test_too_few_scans(built, people, tmp_path):
    with pytest.raises(fastlm.ModelError, match="at least 5 usable scans, and only 2 were given"):
        fastlm.build_model([person.scan for person in people[:2]])
    names = ("ball", "torn", "person0", "person1", "person2")
    said = run("build", *(built[0] / "scans" / f"{name}.ply" for name in names), "-o", tmp_path / "m.h5", "-j", 1)
    assert said.exit_code == 1 and "at least 5 usable scans, and only 3 of the 5" in said.stderr
    assert not list(tmp_path.iterdir())


def test_a_build_that_is_stopped_while_saving_leaves_the_old_model(built, people, tmp_path, monkeypatch):
    def stop(*_, **__):
        assert (tmp_path / "m.h5").read_bytes() == b"old"  # all that a kill at this moment would leave under the name
        raise KeyboardInterrupt

    (tmp_path / "m.h5").write_bytes(b"old")
    monkeypatch.setattr(h5py.Group, "create_dataset", stop)
    with pytest.raises(KeyboardInterrupt):
        fastlm.build_model([person.scan for person in people[:5]], tmp_path / "m.h5", rounds=0, overwrite=True, **SMALL)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_no_output_replaces_a_scan_or_results(built, people, tmp_path):
    scans = built[0] / "scans"
    fastlm.detect_many({"one": people[0].scan}, tmp_path / "kept.h5")
    for options, message in [
        (["-o", scans / "person0.ply"], "it is an input"),
        (["-o", tmp_path / "kept.h5"], "it is a results file"),
        (["-o", tmp_path / "m.h5", "--results", tmp_path / "kept.h5"], "no build can make again"),
        (["-o", tmp_path / "m.h5", "--results", tmp_path / "m.h5"], "a file each"),
        (["-o", tmp_path / "m.h5", "--crop", 0.09], "crop must be at least 40 mm"),
        (["-o", tmp_path / "m.h5", "--seeds", 3], "seeds must be a whole number from 100"),
    ]:
        said = run("build", scans, *options)
        assert said.exit_code == 2 and message in said.stderr


def test_points_picked_on_the_mean_face_reach_every_scan(built, people, tmp_path):
    path, face, marks = built[0] / "model.h5", tmp_path / "mean.ply", tmp_path / "marks.csv"
    assert run("model", "mean-face", path, "-o", face, "--landmarks", marks).exit_code == 0
    vertices = fastlm.read_scan(face).vertices
    picks = fastlm.Landmarks(
        ["Tip", "corner"], [vertices[vertices[:, 2].argmax()], fastlm.read_landmarks(marks)["ch_l"]]
    )
    fastlm.write_landmarks(picks, marks)
    assert run("model", "annotate", path, marks, "-o", tmp_path / "mine.h5", "--name", "mine").exit_code == 0
    assert "Default landmark set mine, 2 points: Tip corner" in run("model", "info", tmp_path / "mine.h5").stdout
    found = fastlm.detect(people[8].scan, model=tmp_path / "mine.h5").landmarks
    before = fastlm.detect(people[8].scan, model=path).landmarks
    np.testing.assert_allclose(found["corner"], before["ch_l"], atol=0.01)
    assert np.linalg.norm(found["Tip"] - people[8].landmarks["prn"]) < 5
    assert run("model", "annotate", path, marks, "-o", path).exit_code == 2


def test_a_pick_far_from_the_mean_face_is_named(tmp_path):
    fastlm.write_landmarks(fastlm.Landmarks(["near", "astray"], [[0, 0, 0], [0, 0, 40]]), tmp_path / "marks.csv")
    said = run("model", "annotate", tmp_path / "marks.csv", "-o", tmp_path / "m.h5")
    assert said.exit_code == 1 and "marks.csv: too far from the mean face: astray (" in said.stderr
    assert not (tmp_path / "m.h5").exists()
