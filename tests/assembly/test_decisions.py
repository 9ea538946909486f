import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import remend
from remend.evaluation.placement import placement
from remend.geometry.poses import displacement, inverse, rigid


@pytest.fixture
def deciding(column, tmp_path):
    def assemble(pins=(), forbidden=(), pieces=column):
        entries = [{"between": pair, "first_from_second": pose.tolist(), "rough": rough} for pair, pose, rough in pins]
        path = tmp_path / "constraints.json"
        path.write_text(json.dumps({"format": 1, "pins": entries, "forbidden": list(forbidden)}))
        return remend.assemble(pieces, constraints=path)

    return assemble


@pytest.fixture
def pair(mended_column):
    return max(mended_column.joins, key=lambda join: join.evidence["contact_area"]).between


def relative(assembly, first, second):
    transforms = {fragment.id: fragment.transform for fragment in assembly.fragments}
    return inverse(transforms[first]) @ transforms[second]


def piece_called(name, pieces):
    return next(piece for piece in pieces if piece.name == name)


def test_a_pin_is_kept_exactly_and_the_rest_joins_on(deciding, column, mended_column, pair):
    pose = relative(mended_column, *pair) @ rigid(None, 0.0005)
    assembly = deciding(pins=[(pair, pose, False)])
    assert np.allclose(relative(assembly, *pair), pose, atol=1e-9)
    assert [join.between for join in assembly.joins if join.pinned] == [pair]
    assert placement(assembly, column.transforms) == (4, 4, 0)
    assert not assembly.contradictions


def test_a_rough_pin_is_snapped_into_place(deciding, column, mended_column, pair):
    true, points = relative(mended_column, *pair), piece_called(pair[1], column).points
    centre = rigid(None, points.mean(axis=0))
    rough = true @ centre @ rigid(Rotation.from_rotvec([0.08, -0.06, 0.1]).as_matrix(), 0.01) @ inverse(centre)
    assembly = deciding(pins=[(pair, rough, True)])
    assert displacement(rough, true, points) > 0.02
    assert displacement(relative(assembly, *pair), true, points) < 0.002
    assert np.allclose(assembly.constraints.pins[0].first_from_second, relative(assembly, *pair))


def test_a_forbidden_join_is_never_made(deciding, pair):
    assembly = deciding(forbidden=[pair])
    assert pair not in [join.between for join in assembly.joins]
    assert len(assembly.groups) == 2


def test_a_pin_that_the_surfaces_deny_is_kept_and_reported(deciding, column, mended_column, pair):
    pose = relative(mended_column, *pair) @ rigid(None, 0.05)
    assembly = deciding(pins=[(pair, pose, False)], pieces=[piece_called(name, column) for name in pair])
    assert np.allclose(relative(assembly, *pair), pose)
    assert not assembly.joins[0].verified
    assert "do not confirm" in assembly.contradictions[0]


def test_a_loop_of_pins_that_does_not_close_is_reported(deciding, column, mended_column):
    a, b, c = (piece.name for piece in column[:3])
    pins = [((a, b), relative(mended_column, a, b), False), ((b, c), relative(mended_column, b, c), False)]
    assembly = deciding(pins=[*pins, ((a, c), np.eye(4), False)])
    assert f"The pin of {a} and {c} is not kept" in assembly.contradictions[0]
    assert placement(assembly, column.transforms) == (4, 4, 0)
