"""People to scan: heads of every age and expression from the sources, with their true dense points."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from fastlm.core.landmarks import Landmarks
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import fit_pose, scale_of
from fastlm.recipe.binding import Atlas, Binding, bind, make_atlas
from fastlm.recipe.growth import Growth, learn_growth, norms_of
from fastlm.recipe.sources import Source, read_anny, read_ict
from fastlm.simulation import OCCLUDERS, RIGS, Head, Scanner, Simulated, random_scanner, scan_head
from fastlm.simulation.head import CONDITIONS, unusual, with_condition
from fastlm.simulation.mouth import lip_rows
from fastlm.simulation.scanner import random_device
from fastlm_kernels.arrays import Floats, Ints

# The largest weight of each blend shape, by the start of its name, which both sources share.
EXPRESSIONS: dict[str, dict[str, float]] = {
    "neutral": {},
    "smile": {"mouthSmile": 0.9, "cheekSquint": 0.6, "eyeSquint": 0.4, "mouthDimple": 0.3},
    "grin": {"mouthSmile": 1.0, "mouthUpperUp": 0.6, "mouthLowerDown": 0.6, "cheekSquint": 0.7, "jawOpen": 0.15},
    "open mouth": {"jawOpen": 0.75, "mouthStretch": 0.3, "browInnerUp": 0.5, "browOuterUp": 0.5, "eyeWide": 0.5},
    "closed eyes": {"eyeBlink": 1.0},
    "frown": {"browDown": 0.9, "mouthFrown": 0.8, "noseSneer": 0.5, "mouthPress": 0.5, "mouthShrugLower": 0.4},
    "pout": {"mouthPucker": 0.8, "mouthFunnel": 0.3, "cheekPuff": 0.3},
    "scream": {"jawOpen": 1.5, "mouthStretch": 0.6, "mouthUpperUp": 0.7, "mouthLowerDown": 0.6, "noseSneer": 0.4},
    "grimace": {},  # a few blend shapes at random, often on one side
}
# No face at rest is quite the model's neutral.
AT_REST = {
    "eyeBlink": 0.3,
    "eyeSquint": 0.3,
    "mouthSmile": 0.2,
    "mouthPress": 0.3,
    "mouthRoll": 0.25,
    "browDown": 0.25,
    "mouthClose": 0.05,
}
STRONGEST = 1.2  # an expression's strength: real faces go further than a model's full weight
STILL = ("eyeLook", "tongue", "mouthClose")  # blend shapes that move no skin, or make sense only with others
ICT_CHILDREN = 0.25  # the share of ICT's heads that are made younger
ICT_SHARE = 0.7  # ICT's heads come from scans of people, and Anny's from an artist


@dataclass(frozen=True, eq=False)
class Population:
    atlas: Atlas
    sources: dict[str, Source]
    bindings: dict[str, Binding]
    growths: dict[str, Growth]

    @staticmethod
    def read(ict: Path, anny: Path | None, norms: Path | None = None) -> "Population":
        """From ICT-FaceKit and, if given, Anny, which lends it an age, and the 3D Facial Norms, which reshape both."""
        sources = {one.name: one for one in (read_ict(ict), *([read_anny(anny)] if anny else []))}
        atlas, growths = make_atlas(sources["ict"]), {}
        bindings, marks = {name: bind(atlas, one) for name, one in sources.items()}, atlas.landmark_sets["farkas"]

        def typical(name: str, years: float, sex: float) -> Landmarks:
            vertices = sources[name].draw(None, years, sex, np.zeros(len(sources[name].expression_names)))[0]
            return Landmarks(marks.names, marks.on(bindings[name].weights @ vertices + bindings[name].offsets))

        wanted = norms_of(norms) if norms else None
        for name, one in sources.items():
            lender = partial(typical, "anny") if anny and name == "ict" else None
            sites = marks.on(bindings[name].weights @ one.mean)
            growths[name] = learn_growth(one.mean, sites, partial(typical, name), lender, wanted)
        return Population(atlas, sources, bindings, growths)

    @staticmethod
    def in_folder(folder: Path, norms: Path | None = None) -> "Population":
        return Population.read(folder / "ict_facekit.npz", folder / "anny_head.npz", norms)

    def only(self, source: str) -> "Population":
        """The people of one source, on the same template."""
        return replace(self, sources={source: self.sources[source]})

    @cached_property
    def lips(self) -> Ints:
        return lip_rows(Mesh.of(self.atlas.vertices, self.atlas.triangles))

    def head(
        self,
        rng: np.random.Generator,
        source: str = "ict",
        expression: str = "neutral",
        years: float = 30,
        sex: float | None = None,
        reshaping: float = 1.0,
    ) -> Head:
        """A new person. `sex` runs from 0, male, to 1, and `reshaping` scales the change that the norms ask for."""
        model, binding = self.sources[source], self.bindings[source]
        weights = np.zeros(len(model.expression_names))
        # A stream of its own, so that one seed gives one person whatever the expression.
        person = np.random.default_rng(rng.integers(2**63))
        strength = rng.uniform(0.4, STRONGEST)
        amounts = [(start, most * rng.random() ** 3) for start, most in AT_REST.items()]
        for start, most in EXPRESSIONS[expression].items():
            amounts.append(
                (start, most * (rng.uniform(0.85, 1) if start == "eyeBlink" else strength * rng.uniform(0.6, 1)))
            )
        for start, amount in amounts:
            chosen = np.char.startswith(model.expression_names, start)
            weights[chosen] = np.maximum(weights[chosen], amount * rng.normal(1, 0.08, chosen.sum()))
        if expression == "grimace":
            weights = np.maximum(weights, strength * _grimace(model.expression_names, rng))
        blinks = np.char.startswith(model.expression_names, "eyeBlink")
        weights[blinks] = np.minimum(weights[blinks], 1)
        sex = person.beta(0.5, 0.5) if sex is None else sex
        (neutral, offsets), (grown, size) = model.draw(person, years, sex, weights), self.growths[source].at(years, sex)
        vertices, barycentric = size * (neutral + reshaping * grown + offsets), self.atlas.landmark_sets["farkas"]
        dense = binding.weights @ vertices
        pose = fit_pose(barycentric.on(dense), barycentric.on(self.atlas.vertices))
        dense += binding.offsets / scale_of(pose)
        marks = Landmarks(barycentric.names, barycentric.on(dense))
        return Head(Mesh.of(vertices, model.triangles), dense, marks, 1 / scale_of(pose)).moved(pose)

    def anyone(self, rng: np.random.Generator, expression: str | None = None) -> Head:
        """A person from the mix that training sees: any source, age and expression, and often an unusual face."""
        source = rng.choice(list(self.sources), p=[ICT_SHARE, 1 - ICT_SHARE] if len(self.sources) == 2 else None)
        expression = expression or (rng.choice([*EXPRESSIONS, "grimace"]) if rng.random() < 0.6 else "neutral")
        years = 85 * rng.random() ** 2.2
        if source == "ict" and rng.random() > 2 * ICT_CHILDREN:  # adults of all ancestries, where the norms have one
            head = self.head(rng, source, expression, reshaping=rng.uniform(0, 1.1))
        else:
            head = self.head(rng, source, expression, years)
        if rng.random() < 0.12:
            head = with_condition(head, rng.choice(CONDITIONS), rng)
        return unusual(head, rng, rng.choice([0.5, 1.0, 2.2], p=[0.35, 0.45, 0.2]))

    def any_scan(
        self,
        rng: np.random.Generator,
        *,
        hard: bool,
        bust: bool = False,
        device: bool = False,
        head: Head | None = None,
    ) -> Simulated:
        """A scan of anyone. A hard one may be turned, noisy, bearded or occluded."""
        modelled = not (hard or device) and rng.random() < 0.08
        scanner = random_device(rng) if device else random_scanner(rng, hard=hard, bust=bust)
        return scan_head(
            head or self.anyone(rng),
            Scanner(RIGS["round"], modelled=True) if modelled else scanner,
            rng,
            hair=rng.random() < 0.7,
            beard=rng.random() < (0.15 if hard else 0.05),
            clothes=bust or rng.random() < 0.3,
            occlusion=rng.choice(OCCLUDERS, p=[0.25, 0.25, 0.2, 0.12, 0.09, 0.09])
            if hard and rng.random() < 0.55
            else None,
        )


def _grimace(names: tuple[str, ...], rng: np.random.Generator) -> Floats:
    weights = np.zeros(len(names))
    for name in rng.choice([name for name in names if not name.startswith(STILL)], rng.integers(2, 8)):
        stem = re.sub(r"(Left|Right|_L|_R)$", "", name)
        alone = rng.random() < 0.4 or stem in ("jaw", "mouth")  # those two move sideways, and have no partner
        weights[np.equal(names, name) if alone else np.char.startswith(names, stem)] = rng.uniform(0.4, 0.9)
    return weights
