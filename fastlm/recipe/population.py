"""People to scan: heads of every age and expression from the sources, with their true dense points."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastlm.core.landmarks import Landmarks
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import fit_pose, scale_of
from fastlm.recipe.binding import Atlas, Binding, bind, make_atlas
from fastlm.recipe.sources import Source, read_anny, read_ict
from fastlm.simulation import OCCLUDERS, RIGS, Head, Scanner, Simulated, random_scanner, scan_head
from fastlm.simulation.head import CONDITIONS, unusual, with_condition

# The largest weight of each blend shape, by the start of its name, which both sources share.
EXPRESSIONS: dict[str, dict[str, float]] = {
    "neutral": {},
    "smile": {"mouthSmile": 0.9, "cheekSquint": 0.6, "eyeSquint": 0.4, "mouthDimple": 0.3},
    "grin": {"mouthSmile": 1.0, "mouthUpperUp": 0.6, "mouthLowerDown": 0.6, "cheekSquint": 0.7, "jawOpen": 0.15},
    "open mouth": {"jawOpen": 0.75, "mouthStretch": 0.3, "browInnerUp": 0.5, "browOuterUp": 0.5, "eyeWide": 0.5},
    "closed eyes": {"eyeBlink": 1.0},
    "frown": {"browDown": 0.9, "mouthFrown": 0.8, "noseSneer": 0.5, "mouthPress": 0.5, "mouthShrugLower": 0.4},
    "pout": {"mouthPucker": 0.8, "mouthFunnel": 0.3, "cheekPuff": 0.3},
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
ICT_SHARE = 0.7  # ICT's heads come from scans of people, and Anny's from an artist


@dataclass(frozen=True, eq=False)
class Population:
    atlas: Atlas
    sources: dict[str, Source]
    bindings: dict[str, Binding]

    @staticmethod
    def read(ict: Path, anny: Path | None) -> "Population":
        """From ICT-FaceKit's array file or clone and, if given, Anny's array file."""
        sources = [read_ict(ict), *([read_anny(anny)] if anny else [])]
        atlas = make_atlas(sources[0])
        return Population(atlas, {one.name: one for one in sources}, {one.name: bind(atlas, one) for one in sources})

    @staticmethod
    def in_folder(folder: Path) -> "Population":
        return Population.read(folder / "ict_facekit.npz", folder / "anny_head.npz")

    def only(self, source: str) -> "Population":
        """The people of one source, on the same template."""
        return Population(self.atlas, {source: self.sources[source]}, self.bindings)

    def head(
        self, rng: np.random.Generator, source: str = "ict", expression: str = "neutral", years: float = 30
    ) -> Head:
        """A new person. Only Anny's heads have an age."""
        model, binding = self.sources[source], self.bindings[source]
        weights = np.zeros(len(model.expression_names))
        # A stream of its own, so that one seed gives one person whatever the expression.
        person = np.random.default_rng(rng.integers(2**63))
        strength = rng.uniform(0.4, 1)
        amounts = [(start, most * rng.random() ** 3) for start, most in AT_REST.items()]
        for start, most in EXPRESSIONS[expression].items():
            amounts.append(
                (start, most * (rng.uniform(0.85, 1) if start == "eyeBlink" else strength * rng.uniform(0.6, 1)))
            )
        for start, amount in amounts:
            chosen = np.char.startswith(model.expression_names, start)
            weights[chosen] = np.maximum(weights[chosen], np.minimum(amount * rng.normal(1, 0.08, chosen.sum()), 1))
        neutral, offsets = model.draw(person, years, weights)
        vertices, barycentric = neutral + offsets, self.atlas.landmark_sets["farkas"]
        dense = binding.weights @ vertices
        pose = fit_pose(barycentric.on(dense), barycentric.on(self.atlas.vertices))
        dense += binding.offsets / scale_of(pose)
        marks = Landmarks(barycentric.names, barycentric.on(dense))
        return Head(Mesh.of(vertices, model.triangles), dense, marks, 1 / scale_of(pose)).moved(pose)

    def anyone(self, rng: np.random.Generator, expression: str | None = None) -> Head:
        """A person from the mix that training sees: any source, age and expression, and often an unusual face."""
        source = rng.choice(list(self.sources), p=[ICT_SHARE, 1 - ICT_SHARE] if len(self.sources) == 2 else None)
        expression = expression or (rng.choice(list(EXPRESSIONS)) if rng.random() < 0.55 else "neutral")
        head = self.head(rng, source, expression, years=85 * rng.random() ** 2.2)
        if rng.random() < 0.12:
            head = with_condition(head, rng.choice(CONDITIONS), rng)
        return unusual(head, rng, rng.choice([0.5, 1.0, 2.2], p=[0.35, 0.45, 0.2]))

    def any_scan(
        self, rng: np.random.Generator, *, hard: bool, bust: bool = False, head: Head | None = None
    ) -> Simulated:
        """A scan of anyone. A hard one may be turned, noisy, bearded or occluded."""
        modelled = not hard and rng.random() < 0.08
        return scan_head(
            head or self.anyone(rng),
            Scanner(RIGS["round"], modelled=True) if modelled else random_scanner(rng, hard=hard, bust=bust),
            rng,
            hair=rng.random() < 0.7,
            beard=rng.random() < (0.15 if hard else 0.05),
            clothes=bust or rng.random() < 0.3,
            occlusion=rng.choice(OCCLUDERS, p=[0.25, 0.25, 0.2, 0.12, 0.09, 0.09])
            if hard and rng.random() < 0.55
            else None,
        )
