from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_info, threadpool_limits

import fastlm
from fastlm.detection.pose.face import find_face
from fastlm.geometry.closest import SurfaceIndex
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move
from fastlm.simulation import draw_head, simulate
from fastlm.simulation.capture import COVERED
from fastlm.simulation.faceless import faceless


def distance(a, b):
    return np.linalg.norm(a - b, axis=1).mean()


def test_a_scan_gets_landmarks_and_dense_points_near_the_truth(simulated, plain):
    assert plain.landmarks.names == simulated.landmarks.names
    assert distance(plain.landmarks.points, simulated.landmarks.points) < 1.5
    assert distance(plain.dense, simulated.dense) < 1.8
    assert (plain.status, plain.mm_per_unit, plain.scale_source) == ("ok", 1, "guessed")
    assert 0.5 < np.median(list(plain.uncertainty.values())) < 3


def test_observed_points_lie_on_the_scan_and_no_triangle_is_folded(simulated, plain):
    index = SurfaceIndex(Mesh.of(simulated.scan.vertices, simulated.scan.triangles))
    assert index.closest(plain.dense[plain.observed], 0.01).found.all()
    assert plain.observed[simulated.seen].mean() > 0.95
    shapes = np.array([move(plain.pose, plain.dense), fastlm.load_model().mean_face.vertices])[:, plain.triangles]
    facing = np.cross(shapes[:, :, 1] - shapes[:, :, 0], shapes[:, :, 2] - shapes[:, :, 0])
    assert ((facing[0] * facing[1]).sum(axis=1) > 0).all()


def test_the_pose_is_rigid_and_leads_to_the_face_frame(plain):
    assert plain.pose[:3, :3] @ plain.pose[:3, :3].T == pytest.approx(np.eye(3), abs=1e-9)
    left, right, chin, tip = move(
        plain.pose, np.array([plain.landmarks[name] for name in ("ex_l", "ex_r", "gn", "prn")])
    )
    assert left[0] > 35 and right[0] < -35 and chin[1] < -50 and np.linalg.norm(tip) < 12


@pytest.mark.parametrize(("unit", "source"), [(1, "guessed"), (10, "guessed"), (1000, "guessed"), (3.1e-3, "unknown")])
def test_frame_unit_and_winding_change_nothing(simulated, plain, unit, source):
    turn, shift = Rotation.random(random_state=int(unit)).as_matrix(), np.array([4e4, -300, 900])
    scan = fastlm.Scan((simulated.scan.vertices @ turn.T + shift) / unit, simulated.scan.triangles[:, ::-1])
    result = fastlm.detect(scan)
    assert distance((result.landmarks.points * unit - shift) @ turn, plain.landmarks.points) < 0.4
    assert result.scale_source == source
    assert result.mm_per_unit == (unit if source == "guessed" else pytest.approx(unit, rel=0.15))


def test_a_point_cloud_gives_the_same_landmarks(simulated, plain):
    assert distance(fastlm.detect(fastlm.Scan(simulated.scan.vertices)).landmarks.points, plain.landmarks.points) < 0.5


def test_nan_degenerate_stray_and_backdrop_geometry_is_ignored(simulated, plain):
    count = len(simulated.scan.vertices)
    extra = [[np.nan] * 3, [np.inf, 0, 0], [1e30, 0, 0], [-9e3, -9e3, -400], [9e3, -9e3, -400], [0, 9e3, -400]]
    junk = [[count, 0, 1], [count + 1, 2, 3], [5, 5, 6], [count + 3, count + 4, count + 5]]
    scan = fastlm.Scan(np.vstack([simulated.scan.vertices, extra]), np.vstack([junk, simulated.scan.triangles]))
    assert distance(fastlm.detect(scan).landmarks.points, plain.landmarks.points) < 0.4


def test_points_in_a_hole_or_past_the_edge_are_inferred(simulated, plain):
    vertices, triangles, marks = simulated.scan.vertices, simulated.scan.triangles, simulated.landmarks
    gone = (np.linalg.norm(vertices - marks["chk_l"], axis=1) < 7) | (move(simulated.pose, vertices)[:, 0] < -55)
    result = fastlm.detect(fastlm.Scan(vertices, triangles[~gone[triangles].any(axis=1)]))
    assert [result.visibility[name] for name in ("chk_l", "t_r", "prn")] == ["outside", "outside", "seen"]
    assert np.linalg.norm(result.landmarks["chk_l"] - marks["chk_l"]) < 3
    assert result.uncertainty["t_r"] > plain.uncertainty["t_r"]


def test_points_under_a_hand_are_covered_and_not_laid_on_it():
    shares = []
    for seed in range(4):
        simulated = simulate(fastlm.load_model(), seed, resolution=2.0, occlusion="hand over mouth")
        result, under = fastlm.detect(simulated.scan), simulated.visibility == COVERED
        shares.append(np.isin(np.array(result.landmarks.names)[under], result.occluded).mean())
        assert distance(result.landmarks.points[under], simulated.landmarks.points[under]) < 5
    assert np.mean(shares) > 0.85


def test_shut_lids_are_seen_and_meet(data):
    result = fastlm.detect(data / "scans" / "infinite.obj")
    assert set(result.visibility.values()) == {"seen"}
    assert np.linalg.norm(result.landmarks["ps_l"] - result.landmarks["pi_l"]) * result.mm_per_unit < 4


def test_the_second_landmark_set_is_ibugs(simulated, plain):
    marks = fastlm.detect(simulated.scan, landmark_set="ibug68").landmarks
    assert len(marks) == 68 and np.array_equal(marks["ibug_31"], plain.landmarks["prn"])
    assert np.array_equal(marks["ibug_37"], plain.landmarks["ex_r"])


def test_a_method_with_no_calibration_has_no_uncertainty(simulated):
    result = fastlm.detect(simulated.scan, method="dense")
    assert distance(result.landmarks.points, simulated.landmarks.points) < 3
    assert np.isnan(list(result.uncertainty.values())).all()


def test_gilanis_fit_comes_nearer_than_the_posed_mean_face(simulated):
    model = fastlm.load_model()
    posed = move(np.linalg.inv(find_face(simulated.scan, model.pose_estimator).pose), model.template.vertices)
    result, core = fastlm.detect(simulated.scan, method="gilani"), np.linalg.norm(model.template.vertices, axis=1) < 90
    assert distance(result.dense[core], simulated.dense[core]) < min(3, distance(posed[core], simulated.dense[core]))
    assert result.occlusion_class == "unoccluded" and result.observed.mean() > 0.8


def test_a_stated_unit_that_no_face_fits_asks_for_review(simulated):
    result = fastlm.detect(simulated.scan, units="cm")
    assert (result.scale_source, result.mm_per_unit, result.status) == ("stated", 10, "review")


@pytest.mark.parametrize("method", ["auto", "sfam", "gilani"])
def test_threads_give_the_same_points_and_the_host_keeps_its_limits(simulated, method):
    def dense(_):
        return fastlm.detect(simulated.scan, method=method).dense

    alone, before = dense(0), threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        assert all(np.array_equal(one, alone) for one in pool.map(dense, range(6)))
    assert threadpool_info() == before


def test_the_order_of_the_triangles_hardly_matters(simulated, plain):
    shuffled = fastlm.Scan(simulated.scan.vertices, np.random.default_rng(0).permutation(simulated.scan.triangles))
    assert distance(fastlm.detect(shuffled).landmarks.points, plain.landmarks.points) < 0.05


def test_the_hosts_thread_limit_does_not_change_the_numbers(simulated, plain):
    for limit in (1, 2):
        with threadpool_limits(limit):
            assert np.array_equal(fastlm.detect(simulated.scan).dense, plain.dense)


@pytest.mark.parametrize("kind", ["ball", "blob", "noise", "torso"])
def test_a_surface_with_no_face_is_refused(kind):
    rng = np.random.default_rng(0)
    with pytest.raises(fastlm.NoFaceError, match=f"{kind}: no face"):
        fastlm.detect(faceless(kind, draw_head(fastlm.load_model(), rng), rng))


@pytest.mark.parametrize(
    "vertices",
    [
        np.empty((0, 3)),
        np.zeros((50, 3)),
        np.full((50, 3), np.nan),
        np.outer(range(50), [1, 2, 3]),
        np.eye(3) * 1e-200,
        np.eye(3) * 1e150,
    ],
)
@pytest.mark.parametrize("meshed", [False, True])
def test_a_scan_with_no_surface_is_refused(vertices, meshed):
    with pytest.raises(fastlm.ScanError, match="odd one"):
        fastlm.detect(fastlm.Scan(vertices, [[0, 1, 2]] if meshed and len(vertices) else None, name="odd one"))


def test_real_scans_are_landmarked_near_their_published_labels(data):
    from benchmarks import real_scans

    doubted = {path.name for path in real_scans.paths(data) if fastlm.detect(path).status != "ok"}
    assert doubted <= {"smile.ply"}  # a patch that ends at the brow and the jaw
    assert np.mean([error for error, _ in real_scans.label_errors(data).values()]) < 2.5
