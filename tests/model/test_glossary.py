import fastlm
from fastlm.model.glossary import describe


def test_every_shipped_landmark_has_a_full_name_of_its_own_and_a_definition():
    described = [describe(name) for name in fastlm.load_model().landmark_set("farkas").names]
    assert all(term and definition for term, definition in described)
    assert len({term for term, _ in described}) == len(described)
    assert describe("al_l") == ("left alare", "Most lateral point of the wing of the nose")
    assert describe("mole_l") == ("", "")
