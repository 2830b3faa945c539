"""Random sequences of what a lab does, against a plain model of what should be stored."""

import random
import shutil
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from fastlm import Editor, detect_many, open_results
from fastlm.batch.correcting import correct
from fastlm.batch.store.removing import remove_scans
from tests.batch.people import edit_table, resave, run, thin

STEPS = 36
NAMES = ("prn", "sn", "pg", "n", "ls", "g")


@dataclass
class Person:
    """All that the model knows. Nothing here depends on a file's name, but for `name` itself."""

    name: str
    points: dict = field(default_factory=dict)
    units: float | None = None
    hidden: set = field(default_factory=set)
    decision: tuple | None = None  # the verdict and the note
    outdated: set = field(default_factory=set)  # the kinds of work that were done before the surface was altered
    altered: bool = False  # since the last run

    def is_excluded(self):
        return self.decision is not None and self.decision[0] == "excluded"

    def lose(self, kind, name):
        """A point is either placed or hidden."""
        work = getattr(self, kind)
        work.pop(name, None) if kind == "points" else work.discard(name)
        if not work:
            self.outdated.discard(kind)


class Lab:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count()
        self.people = [Person(f"{number}.ply") for number in range(4)]
        self.results, self.method = "results.h5", "auto"
        self.tables = []  # each export, and the name under which it has each person
        self.stale = False  # whether files have changed since the last run
        self.editor = Editor(self.results)  # which stays open through all that the others do
        self.export()

    def someone(self):
        return self.random.choice(self.people)

    def detect(self, carry=None):
        summary = detect_many("scans", self.results, jobs=1, method=self.method, carry=carry)
        assert not summary.failures and all("stays excluded" in warning for warning in summary.warnings)
        self.stale = False
        for person in self.people:
            person.altered = False

    def catch_up(self):
        if self.stale:
            self.detect()

    def carry(self):
        old, self.results = self.results, f"results-{next(self.numbers)}.h5"
        self.method = self.random.choice(["auto", "dense"])
        self.detect(carry=old)
        self.editor.close()
        self.editor = Editor(self.results)

    def state_units(self):
        self.catch_up()
        person = self.someone()
        person.units = self.random.choice([0.95, 1.0, 1.05])
        person.outdated.discard("scale")
        detect_many(Path("scans", person.name), self.results, method=self.method, units=person.units)

    def export(self):
        self.catch_up()
        if all(person.is_excluded() for person in self.people):
            return
        table = f"table-{next(self.numbers)}.csv"
        run(f"export {self.results} -o {table}")
        self.tables.append((table, {id(person): person.name for person in self.people if not person.is_excluded()}))

    def edit_and_correct(self):
        """Edit a copy of any export, however old."""
        self.catch_up()
        (table, names), person = self.random.choice(self.tables), self.someone()
        if id(person) not in names:
            return
        name, shift = self.random.choice(NAMES), [self.random.uniform(0.5, 1.5) for _ in range(3)]
        person.points[name] = edit_table(shutil.copy(table, "edited.csv"), names[id(person)], name, shift)
        person.outdated.discard("points")
        person.lose("hidden", name)
        moved = correct(self.results, ["edited.csv"], jobs=1).moved
        assert {scan_id: names for scan_id, names in moved.items() if names} == {person.name: (name,)}

    def correct_unedited(self):
        self.catch_up()
        assert not any(correct(self.results, [self.random.choice(self.tables)[0]], jobs=1).moved.values())

    def undo(self):
        self.catch_up()
        if (person := self.someone()).points:
            assert not correct(self.results, undo=[person.name], jobs=1).faults
            person.points.clear()
            person.outdated.discard("points")

    def place(self):
        self.catch_up()
        person, name = self.someone(), self.random.choice(NAMES)
        view = self.editor.view(person.name)
        person.points[name] = view.result.landmarks[name] + self.random.uniform(0.3, 0.8)
        self.editor.place(person.name, name, person.points[name], seen=view.version)
        person.outdated.discard("points")
        person.lose("hidden", name)

    def hide(self):
        self.catch_up()
        person, name = self.someone(), self.random.choice(NAMES)
        self.editor.hide(person.name, name)
        person.hidden.add(name)
        person.outdated.discard("hidden")
        person.lose("points", name)

    def withdraw(self):
        self.catch_up()
        person = self.someone()
        name = self.random.choice([*person.points, *sorted(person.hidden)] or NAMES)
        self.editor.withdraw(person.name, name)
        person.lose("points", name)
        person.lose("hidden", name)

    def decide(self):
        self.catch_up()
        person, note = self.someone(), f"note {next(self.numbers)}"
        person.decision = self.random.choice([("accepted", note), ("excluded", note), None])
        person.outdated.discard("decision")
        if person.decision is None:
            self.editor.undecide(person.name)
        else:
            (self.editor.exclude if person.is_excluded() else self.editor.accept)(person.name, note)

    def rename(self):
        """To a new name, or to that of another person, who takes this one's."""
        person, other = self.someone(), self.someone()
        if person.altered or other.altered:
            self.detect()
        old, new = Path("scans", person.name), Path("scans", f"{self.random.choice('ab')}/{next(self.numbers)}")
        new.parent.mkdir(exist_ok=True)
        new = old.rename(new.with_suffix(old.suffix))
        if other is not person and other.name.endswith(old.suffix):
            Path("scans", other.name).rename(old)
            new = new.rename(Path("scans", other.name))
            other.name = person.name
        person.name, self.stale = new.relative_to("scans").as_posix(), True

    def resave(self):
        person = self.someone()
        suffix = self.random.choice([".ply", ".obj", ".stl"])
        if person.altered:
            self.detect()
        person.name = resave(Path("scans", person.name), suffix).relative_to("scans").as_posix()
        self.stale = True

    def alter(self):
        self.catch_up()
        person = self.someone()
        thin(Path("scans", person.name), next(self.numbers))
        work = {"points": person.points, "scale": person.units, "hidden": person.hidden, "decision": person.decision}
        person.outdated = {kind for kind, has in work.items() if has}
        self.stale = person.altered = True

    def remove(self):
        self.catch_up()
        if len(self.people) > 2:
            person = self.people.pop(self.random.randrange(len(self.people)))
            remove_scans(self.results, person.name)
            Path("scans", person.name).unlink()

    def check(self):
        with open_results(self.results) as results:
            assert list(results) == sorted(person.name for person in self.people)
            assert set(results.work) <= set(results)
            for person in self.people:
                found = results[person.name]
                assert set(found.manual) == set(person.points)
                for name, point in person.points.items():
                    np.testing.assert_allclose(found.landmarks[name], point)
                assert (found.mm_per_unit if found.scale_source == "stated" else None) == person.units
                assert set(self.editor.view(person.name).hidden) == person.hidden
                assert all(found.visibility[name] != "seen" for name in person.hidden)
                assert (found.decision and (found.decision.verdict, found.decision.note)) == person.decision
                assert (found.status == "excluded") == person.is_excluded()
                codes = {reason.code.replace("another_face", "outdated_points") for reason in found.reasons}
                doubts = {code.removeprefix("outdated_") for code in codes if code.startswith("outdated_")}
                if len(codes) > 1 and not person.is_excluded():  # a new doubt also ends an acceptance
                    doubts -= {"decision"} - person.outdated
                assert doubts == person.outdated


ACTIONS = {
    **dict.fromkeys([Lab.edit_and_correct, Lab.rename, Lab.decide], 4),
    **dict.fromkeys([Lab.detect, Lab.carry, Lab.export, Lab.resave, Lab.correct_unedited, Lab.state_units], 2),
    **dict.fromkeys([Lab.place, Lab.hide, Lab.withdraw], 2),
    **dict.fromkeys([Lab.undo, Lab.alter, Lab.remove], 1),
}


@pytest.mark.parametrize("seed", range(4))
def test_no_work_is_lost_or_invented(done, seed):
    lab = Lab(seed)
    for action in (*lab.random.choices([*ACTIONS], [*ACTIONS.values()], k=STEPS), Lab.detect):
        print(action.__name__)  # the story of a failure
        action(lab)
        if not lab.stale:
            lab.check()
    lab.editor.close()
