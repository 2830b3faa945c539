"""From unlabelled scans to dense correspondences: the paper's method, and then rounds against the group's mean."""

from dataclasses import dataclass, replace

import numpy as np

from fastlm.geometry.mesh import Mesh
from fastlm.model import load_model
from fastlm.training.building import tasks
from fastlm.training.building.chart import chart_map, extended
from fastlm.training.building.corresponding import Correspondence
from fastlm.training.building.deforming import deformation_of, trained
from fastlm.training.building.group import Group
from fastlm.training.building.matching import COARSE_SEARCH
from fastlm.training.building.reference import common_region, completed, most_typical, reference_of
from fastlm.training.building.statistics import mean_face
from fastlm_kernels.arrays import Ints

PILOT = 64  # scans in the rounds before the last, which only find the mean and how faces differ from it
NEAR_SEARCH = 15.0  # mm: no feature lies further from its place on the mean face
TRAINING_FROM = 3  # rounds: the first two go to sharpening the mean


@dataclass(frozen=True)
class Plan:
    seeds: int
    samples: int
    crop: float | None
    rounds: int

    def steps(self, scans: int) -> int:
        """How many times a scan is worked on, if none is left out."""
        return 2 * scans + self.rounds * min(scans, PILOT) + 1


def correspond_all(group: Group, plan: Plan) -> tuple[dict[str, Correspondence], Ints]:
    """Each usable scan's points, and the triangles that they share."""
    group.surveys = group.run(tasks.survey, list(group.scans), final=True)
    everyone = list(group.surveys)
    pilot = [everyone[row] for row in np.linspace(0, len(everyone) - 1, min(len(everyone), PILOT)).astype(int)]
    template = load_model().template
    outline = chart_map(Mesh.of(template.vertices, template.triangles))
    filling = extended(outline)
    region = common_region([survey.thumbnail for survey in group.surveys.values()], outline, plan.crop)
    first = pilot[most_typical([group.surveys[scan_id].thumbnail for scan_id in pilot], region)]
    ranges = group.run(tasks.whole_map, [first], final=False)[first]
    setup = tasks.Round(reference_of(completed(ranges, filling), region, plan.seeds, plan.samples), COARSE_SEARCH, None)
    for number in range(1, plan.rounds + 1):
        faces = group.run(tasks.correspond, pilot, setup, final=False).values()
        if setup.deformation and number == plan.rounds >= TRAINING_FROM:
            setup = replace(setup, deformation=trained(setup.deformation, np.array([face.shifts for face in faces])))
        else:
            # Sampling the mean afresh leaves no trace of the first face in the template either.
            ranges = chart_map(Mesh.of(mean_face(faces), setup.reference.mesh.triangles))
            reference = reference_of(completed(ranges, filling), region, plan.seeds, plan.samples)
            setup = tasks.Round(reference, NEAR_SEARCH, deformation_of(reference.mesh))
    return group.run(tasks.correspond, everyone, setup, final=True), setup.reference.mesh.triangles
