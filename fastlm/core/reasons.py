"""Why a scan needs a look, or has no result: a sentence for people, with a code for programs."""

from collections.abc import Iterable
from typing import Self

from fastlm.core.errors import FastlmError, LandmarkError, NoFaceError, ScanError

# Each code, and the heading under which its scans are counted. Codes are stored, so none may change its meaning.
TITLES = {
    "doubtful_face": "may not be a face, or is wrongly posed",
    "several_faces": "more than one face",
    "guessed_unit": "the size does not suit the guessed unit",
    "stated_unit": "the size does not suit the stated unit",
    "little_seen": "little of the face is seen",
    "too_coarse": "too coarse to trust",
    "unlike_model": "unlike any face that the model knows",
    "uncertain_throughout": "uncertain throughout",
    "uncertain_landmarks": "some landmarks are uncertain",
    "unknown_sides": "left and right may be swapped",
    # About a person's work.
    "outdated_points": "changed since it was corrected",
    "outdated_hidden": "changed since points were marked not visible",
    "outdated_scale": "changed since its scale was stated",
    "outdated_hints": "changed since its hints were given",
    "outdated_decision": "changed since it was accepted or excluded",
    "another_face": "another face than the corrected one",
    "unused_corrections": "its corrections are not used",
    # About one face over time.
    "changed_expression": "the expression has changed",
    "another_person": "may be another person",
    "changed_size": "the two scans differ in size",
    "doubtful_scan": "one of the two scans is to review",
    "covered_change": "the change may be something on the face",
    "unseen_change": "part of the change is not seen",
    "unlike_sequence": "unlike the face in the other frames",
    # Failures.
    "no_face": "no face found",
    "unreadable": "the file cannot be read",
    "bad_points": "its hints or corrections cannot be used",
    "crashed": "it crashed its process",
    "unexpected": "an unexpected error",
    "other": "another reason",
}


class Reason(str):
    """The sentence itself. Its wording may change from one release to the next, and its `code` does not."""

    code: str  # a key of TITLES
    landmarks: tuple[str, ...]  # those that it names

    def __new__(cls, text: str, code: str = "other", landmarks: Iterable[str] = ()) -> Self:
        reason = super().__new__(cls, text)
        reason.code, reason.landmarks = code, tuple(map(str, landmarks))
        return reason

    @property
    def heading(self) -> str:
        """A few words that are the same for every reason with this code."""
        return TITLES.get(self.code, self.code.replace("_", " "))


def as_reason(text: str) -> Reason:
    return text if isinstance(text, Reason) else Reason(text)


def failure_of(error: FastlmError) -> Reason:
    """The error's message, with the code of its kind."""
    kinds = {NoFaceError: "no_face", ScanError: "unreadable", LandmarkError: "bad_points"}
    return Reason(str(error), next((code for kind, code in kinds.items() if isinstance(error, kind)), "other"))
