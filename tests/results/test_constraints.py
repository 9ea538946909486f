import json
import unicodedata
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from remend import InputError, Shape
from remend.cli.summary import show
from remend.geometry.poses import moved, random_pose
from remend.results.arrangement import Candidate, Join, arrange
from remend.results.constraints import constraints_content, read_constraints
from remend.results.poses_file import read_poses

STORED = Path(__file__).with_name("constraints-format-1.json")
TEXT = STORED.read_text(encoding="utf-8")
IDS = ["a", "b", "tesson é", "12"]


def test_the_stored_format_still_reads():
    constraints = read_constraints(STORED, IDS)
    exact, rough = constraints.pins
    assert (exact.first, exact.second, exact.rough, rough.second, rough.rough) == (1, 0, False, 2, True)
    assert np.allclose(moved(exact.first_from_second, np.array([1.0, 0, 0])), [5, 7, 7])
    assert np.linalg.det(rough.first_from_second) == pytest.approx(1, abs=1e-12)
    assert constraints.forbidden == {(0, 3)}
    assert constraints.forbids(3, 0) and not constraints.forbids(0, 1)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        unicodedata.normalize("NFD", TEXT).encode(),
        TEXT.replace('["12", "a"]', '{"between": [12, "a "], "note": "other fabric"}, ["a", "12"]').encode(),
    ],
    ids=["mark", "utf-16", "crlf", "accents", "by hand"],
)
def test_a_file_as_people_save_it_gives_the_same_constraints(tmp_path, content):
    (tmp_path / "mine.json").write_bytes(content)
    found, expected = (read_constraints(path, IDS) for path in (tmp_path / "mine.json", STORED))
    assert constraints_content(found, IDS) == constraints_content(expected, IDS)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "format 2"),
        ("tesson é", "tesson", "'tesson', which is not among the inputs .is 'tesson é' meant"),
        ("[0, -1, 0, 5]", "[0, -2, 0, 5]", "pin of b and a is not a rigid motion"),
        ("[0, -1, 0, 5]", "[0, 1, 0, 5]", "not a rigid motion"),
        ("[0, -1, 0, 5]", "[0, -1, 0]", "not four rows of four numbers"),
        ('["12", "a"]', '["a", "b"]', "both pinned and forbidden"),
        ('["b", "tesson é"]', '["a", "b"]', "pinned twice"),
        ('["12", "a"]', '["a", "a"]', "with itself"),
        ('["12", "a"]', '"12", "a"', "a pair such as"),
        ('"forbidden"', '"forbiden"', "the field 'forbiden'"),
        ('"forbidden"', '"pins"', "the field 'pins' twice"),
        ('"rough": false', '"rough": "false"', "true or false"),
        ('["12", "a"]', '["12", "a"],', "breaks at line [89]"),
    ],
)
def test_a_bad_file_gets_one_sentence_that_names_it(tmp_path, old, new, cause):
    (tmp_path / "mine.json").write_text(TEXT.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=rf"^\S*mine\.json .*{cause}.*\.$"):
        read_constraints(tmp_path / "mine.json", IDS)


FIELDS = st.sampled_from(["between", "rough", "first_from_second"])
VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(IDS),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(FIELDS, inner),
)


@given(pins=VALUES, forbidden=VALUES)
def test_any_json_is_read_or_refused(tmp_path_factory, pins, forbidden):
    path = tmp_path_factory.getbasetemp() / "fuzzed.json"
    path.write_text(json.dumps({"format": 1, "pins": pins, "forbidden": forbidden}))
    with suppress(InputError):
        assert all(0 <= first < second < len(IDS) for first, second in read_constraints(path, IDS).forbidden)


def test_decisions_candidates_and_contradictions_survive_saving_and_are_shown(tmp_path, rng, capsys):
    shapes, pose = [Shape(rng.random((20, 3)), name=name) for name in IDS], random_pose(rng)
    result = arrange(
        shapes,
        [[(0, np.eye(4)), (1, pose)]],
        [Join(("a", "b"), 0.4, evidence={"gap": 0.1}, pinned=True)],
        candidates=[Candidate(("12", "a"), pose, 0.1), Candidate(("12", "b"), pose, 0.3, {"gap": 2.0})],
        constraints=read_constraints(STORED, IDS),
        contradictions=["The pin of b and a makes them overlap."],
    )
    result.save(tmp_path, formats=[], picture=False)
    saved = read_poses(tmp_path)
    assert saved.joins == result.joins
    assert [(one.between, one.evidence) for one in saved.candidates] == [(("12", "b"), {"gap": 2}), (("12", "a"), {})]
    assert np.array_equal(saved.candidates[0].first_from_second, pose)
    assert [(pin.first, pin.second, pin.rough) for pin in saved.constraints.pins] == [(1, 0, False), (1, 2, True)]
    assert saved.constraints.forbidden == {(0, 3)}
    assert saved.contradictions == result.contradictions
    show(result, tmp_path)
    assert "2 pinned, 1 forbidden.\nThe pin of b and a makes them overlap." in capsys.readouterr().out
