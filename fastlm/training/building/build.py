"""`build_model`."""

import itertools
import warnings
from collections.abc import Callable
from typing import Any

from fastlm.core.errors import ArgumentError
from fastlm.formats.listing import PathLike
from fastlm.geometry.checks import checked_count, checked_length
from fastlm.model import Model, ShapeModel, Template, load_model
from fastlm.parallel.threads import single_threaded
from fastlm.parallel.workers import Workers, check_parallelism, jobs_for
from fastlm.training.building.group import Group, require, with_ids
from fastlm.training.building.naming import carried_sets
from fastlm.training.building.rounds import Plan, correspond_all
from fastlm.training.building.statistics import mean_face, shape_modes
from fastlm.training.building.validating import MOST_HELD, validated
from fastlm.training.building.writing import check_outputs, write_correspondences

FEWEST_SEEDS = 100  # for a match to have neighbours that can vouch for it
MOST_POINTS = 20_000  # of each kind; the chart has some 45,000 nodes on a face
MOST_ROUNDS = 10
SMALLEST_CROP = 40.0  # mm: the nose, with enough around it to match


def build_model(
    scans: Any,
    output: PathLike | None = None,
    *,
    results: PathLike | None = None,
    crop: float | None = None,
    seeds: int = 4500,
    samples: int = 2500,
    rounds: int = 3,
    overwrite: bool = False,
    jobs: int | None = None,
    executor: Any = None,
    progress: Callable[[int, int], None] | None = None,
    on_failure: Callable[[str], None] | None = None,
    on_compile: Callable[[], None] | None = None,
) -> Model:
    """A model of unlabelled scans: files, folders, Scans, or a mapping from id to path or Scan.

    `output` is where to save it, and `results` a file for the scans' own correspondences. `crop` is a radius in mm
    about the nose tip; by default the model reaches from ear to ear. `seeds` points crowd on curved ground, and
    `samples` more are spread evenly. `rounds` refine towards the group's mean; 0 is the paper's method alone.

    A scan that cannot be used is left out, and its reason goes to `on_failure`, or else into one warning.
    Only `overwrite` lets `output` replace a file that no build wrote.
    `jobs`, `executor` and `progress` are as in `detect_many`.
    """
    check_parallelism(jobs, executor)
    if crop is not None and checked_length(crop, "crop") < SMALLEST_CROP:
        raise ArgumentError(f"crop must be at least {SMALLEST_CROP:g} mm, not {crop!r}")
    plan = Plan(
        checked_count(seeds, "seeds", FEWEST_SEEDS, MOST_POINTS),
        checked_count(samples, "samples", 0, MOST_POINTS),
        crop,
        checked_count(rounds, "rounds", 0, MOST_ROUNDS),
    )
    named = with_ids(scans)
    outputs = check_outputs(named, output, results, overwrite)
    require(len(named), len(named))
    done, total = itertools.count(1), plan.steps(len(named)) + min(len(named), MOST_HELD)
    report = progress or (lambda *_: None)
    # One thread, so that the model is the same for any number of jobs.
    with single_threaded(), Workers(jobs_for(len(named), jobs, executor), executor, on_compile) as workers:
        report(0, total)
        group = Group(named, workers, lambda: report(next(done), total), on_failure or (lambda _: None))
        faces, triangles = correspond_all(group, plan)
        template = Template.of(mean_face(faces.values()), triangles)
        shape = ShapeModel.of(shape_modes(faces.values(), template.vertices))
        model = Model(template, shape, carried_sets(template, faces, group.surveys), load_model().pose_estimator)
        model = validated(model, faces, group)
    if next(done) <= total:
        report(total, total)
    if output is not None:
        with outputs.writing(output) as temporary:
            model.save(temporary)
    if results is not None:
        write_correspondences(results, model, output, group, faces, outputs)
    if group.left_out and on_failure is None:
        heading = f"{len(group.left_out)} of {len(named)} scans were left out of the model:"
        warnings.warn("\n".join([heading, *group.left_out.values()]), stacklevel=2)
    return model
