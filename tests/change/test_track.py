import csv
from dataclasses import astuple

import numpy as np
import pytest
from click.testing import CliRunner

import fastlm
from fastlm.batch.correcting import correct
from fastlm.change.expressions import BLINKS, expressions_of
from fastlm.change.motion import motion
from fastlm.change.sequences import track_many
from fastlm.cli import main
from fastlm.formats.listing import in_natural_order
from fastlm.geometry.mesh import Mesh, join
from fastlm.geometry.transforms import compose, fit_pose, move, rotation, turned
from fastlm.simulation import RIGS, Scanner, draw_head
from fastlm.simulation.clutter import whole_head
from fastlm.simulation.scanner import merge, shoot
from fastlm_kernels.cube_means import cube_means


@pytest.fixture(scope="module")
def tracked(sequence):
    return list(fastlm.track([scan for scan, *_ in sequence], units="mm"))


@pytest.fixture
def frames(tmp_path, sequence):
    for number, (scan, *_) in enumerate(sequence):
        fastlm.write_scan(scan, tmp_path / "frames" / f"frame_{number}.ply")
    return tmp_path / "frames"


def test_the_heads_motion_is_parted_from_the_faces(tracked, sequence):
    found, truth = motion(tracked, rest=0), np.array([frame[2] for frame in sequence])
    corner = found.names.index("ch_l")
    # The made-up expression also carries the whole head by a millimetre, which is rightly taken out.
    assert found.excursion("ch_l") == pytest.approx(np.linalg.norm(truth[:, corner], axis=1), rel=0.15, abs=0.2)
    assert found.excursion("n").max() < 0.4
    assert found.angles[:, 0] == pytest.approx(1.5 * np.arange(12), abs=0.3)
    assert np.nanmean(np.linalg.norm(found.displacements[-1], axis=1)) < 0.15


def test_a_wink_over_an_eyeball_that_stays_in_sight_is_measured(head):
    model = fastlm.load_model()
    barycentric, triangles = model.landmark_set(), model.template.triangles
    blink = expressions_of(model).modes[-BLINKS].reshape(-1, 3) * (head.dense[:, :1] > 0)
    blink *= -7 / barycentric.on(blink)[barycentric.names.index("ps_l"), 1]
    meshes = [
        whole_head(Mesh.of(head.dense + amount * blink, triangles), np.random.default_rng(0)) for amount in (0, 0.5, 1)
    ]
    rng, scanner = np.random.default_rng(1), Scanner(RIGS["single"])
    shots = (shoot(join([mesh, meshes[0]]), scanner, 1, np.empty((0, 4)), rng) for mesh in (*meshes, meshes[0]))
    scans = (fastlm.Scan(*astuple(merge(one, scanner, 1, rng))) for one in shots)
    found = motion(fastlm.track(scans, units="mm"), rest=0)
    assert found.excursion("ps_l") == pytest.approx([0, 3.5, 7, 0], rel=0.2, abs=0.5)
    assert found.excursion("ps_r").max() < 1


def test_clouds_are_tracked_too(tracked, sequence):
    clouds = fastlm.track((fastlm.Scan(scan.vertices) for scan, *_ in sequence), units="mm")
    assert motion(clouds, rest=0).excursion("ch_l") == pytest.approx(motion(tracked, rest=0).excursion("ch_l"), abs=0.6)


def test_frames_are_read_only_as_they_are_needed(before):
    taken = []
    next(fastlm.track(taken.append(1) or before.scan for _ in range(1000)))
    assert len(taken) <= 48


def test_a_bad_frame_costs_only_itself_and_a_jump_is_recovered_from(tracked, sequence, scan_of, tmp_path):
    scans, far = [scan for scan, *_ in sequence[:4]], compose(turned(70, 30), [300, 0, 0])
    stranger = scan_of(draw_head(fastlm.load_model(), np.random.default_rng(8)), 2).scan
    jumped = fastlm.Scan(move(far, scans[3].vertices), scans[3].triangles)
    given = [scans[0], tmp_path / "gone.ply", scans[1], stranger, scans[2], jumped]
    results = list(fastlm.track(given, units="mm"))
    assert (results[1].status, results[1].reasons[0].code) == ("review", "unreadable")
    assert np.isnan(results[1].landmarks.points).all()
    assert results[3].reasons[-1].code == "unlike_sequence"
    for result, expected, pose in zip(results[2::2] + results[5:], tracked[1:4], [np.eye(4)] * 2 + [far], strict=True):
        assert np.linalg.norm(result.landmarks.points - move(pose, expected.landmarks.points), axis=1).mean() < 0.3
    assert motion(results).statuses[1] == "failed"


def test_natural_order():
    ids = ["b/1", "F_10.ply", "f_2.ply", "f_02a.ply", "f_1.ply", "10", "9"]
    assert [*in_natural_order(dict.fromkeys(ids))] == ["9", "10", "b/1", "f_1.ply", "f_2.ply", "f_02a.ply", "F_10.ply"]


def test_cube_means_are_those_of_numpy():
    rng = np.random.default_rng(0)
    vertices, pose, box = rng.normal(0, 4, (900, 3)), compose(rotation([1, 2, 3]), 1), np.array([[-5.0] * 3, [6.0] * 3])
    vertices[::7] = np.nan
    inside = (points := move(pose, vertices))[((points >= -5) & (points < 6)).all(axis=1)]
    cubes = np.floor((inside + 5) / 2.5) @ [100, 10, 1]
    expected = [inside[cubes == cube].mean(axis=0) for cube in dict.fromkeys(cubes)]
    assert np.allclose(cube_means(vertices, pose, box, 2.5), expected)


def test_the_command_gives_results_a_table_and_a_plot(frames, tmp_path, tracked):
    (frames / "frame_12.ply").write_text("broken")
    words = ["track", str(frames), "-o", str(tmp_path / "smile.h5"), "--units", "mm", "--fps", "10"]
    assert CliRunner().invoke(main, words, catch_exceptions=False).exit_code == 1
    with (tmp_path / "smile-motion.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["scan"] for row in rows] == [f"frame_{number}.ply" for number in range(13)]
    assert (rows[12]["status"], rows[12]["ch_l"], rows[6]["seconds"]) == ("failed", "", "0.6")
    assert float(rows[6]["ch_l"]) == pytest.approx(motion(tracked).excursion("ch_l")[6], abs=0.1)
    assert float(rows[6]["ch_left_minus_right"]) == pytest.approx(
        float(rows[6]["ch_l"]) - float(rows[6]["ch_r"]), abs=0.01
    )
    assert (tmp_path / "smile-motion.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(fastlm.ArgumentError, match="another method"):
        fastlm.detect_many(frames, tmp_path / "smile.h5", jobs=1)


def test_a_tracked_file_survives_an_interruption_corrections_and_a_rerun(frames, tmp_path, tracked):
    path, frame = tmp_path / "results.h5", "frame_6.ply"

    def stop(done, total):
        if done == 5:
            raise KeyboardInterrupt

    def stored(scan_id=frame):
        with fastlm.open_results(path) as results:
            return results[scan_id]

    with pytest.raises(KeyboardInterrupt):
        track_many(frames, path, units="mm", progress=stop)
    assert track_many(frames, path, units="mm").processed == 7
    own = stored().landmarks
    assert np.linalg.norm(own.points - tracked[6].landmarks.points, axis=1).max() < 0.05
    target = own["ch_l"] + [0, 2, 0]
    fastlm.write_landmarks(fastlm.Landmarks(["ch_l"], [target]), tmp_path / "frame_6.csv")
    assert not correct(path, [tmp_path / "frame_6.csv"], jobs=1).warped
    assert np.allclose(stored().landmarks["ch_l"], target, atol=1e-3)
    assert np.allclose(stored().landmarks["n"], own["n"])
    assert track_many(frames, path, units="mm").processed == 0

    fastlm.write_scan(fastlm.read_scan(frames / frame), frames / "frame_6.obj")
    (frames / frame).unlink()
    track_many(frames, path, units="mm")
    assert np.allclose(stored("frame_6.obj").landmarks["ch_l"], target, atol=1e-3)
    with fastlm.Editor(path) as editor:
        assert editor.setup is not None
        back = editor.withdraw("frame_6.obj", "ch_l").result
    assert np.linalg.norm(back.landmarks["ch_l"] - own["ch_l"]) < 0.5


def test_a_mannequin_stays_rigid(data):
    frames = np.load(data / "scans" / "mannequin_frames.npz")
    rays = (np.indices((240, 320))[::-1].transpose(1, 2, 0) - frames["centre"]) / frames["focal"]
    depths = (frames["depth"] * frames["mm_per_step"])[24:, ..., None]
    clouds = (fastlm.Scan(np.dstack([rays * z, z])[z[..., 0] > 0]) for z in depths)
    marks = [result.landmarks.points for result in fastlm.track(clouds, units="mm")]
    aligned = np.array([move(fit_pose(one, marks[-1], scaling=False), one) for one in marks])
    assert np.linalg.norm(aligned - aligned.mean(axis=0), axis=2).mean() < 0.4
