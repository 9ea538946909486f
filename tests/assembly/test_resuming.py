import json
import os
import signal

import pytest

import remend
from remend.assembly import bench, polishing, tray
from remend.evaluation.placement import placement
from remend.geometry.poses import inverse
from remend.jobs.progress import reporting_to


@pytest.fixture
def work(monkeypatch):
    """Records the pieces prepared, and the pairs of bodies matched, since it was last cleared."""
    done = {"pieces": [], "pairs": []}
    piece_of, propose = bench.piece_of, tray.propose

    def prepared(cloud, unit):
        done["pieces"].append(cloud)
        return piece_of(cloud, unit)

    def proposed(source, targets, *rest):
        done["pairs"] += [(set(source.layout), set(target.layout)) for target in targets]
        return propose(source, targets, *rest)

    monkeypatch.setattr(bench, "piece_of", prepared)
    monkeypatch.setattr(tray, "propose", proposed)
    return done


def clear(work):
    for record in work.values():
        record.clear()


def test_a_second_run_repeats_no_work_and_agrees(column, mended_column, work, tmp_path):
    remend.assemble(column, cache=tmp_path)
    clear(work)
    again = remend.assemble(column[::-1], cache=tmp_path)
    assert work == {"pieces": [], "pairs": []}
    for first, second in zip(again.fragments[::-1], mended_column.fragments, strict=True):
        assert first.transform == pytest.approx(second.transform, abs=1e-3)


def test_an_added_piece_costs_only_its_own_work(column, work, tmp_path):
    order = sorted(range(5), key=lambda piece: -len(column[piece].points))
    pieces = [column[piece] for piece in order]
    remend.assemble(pieces[:4], cache=tmp_path)
    clear(work)
    assembly = remend.assemble(pieces, cache=tmp_path)
    assert placement(assembly, column.transforms[order]) == (4, 4, 0)
    assert len(work["pieces"]) == 1
    assert all(4 in source | target for source, target in work["pairs"])


def test_an_interrupted_run_resumes(column, work, tmp_path):
    def interrupt(label, *_):
        if label == "Joining":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), reporting_to(interrupt):
        remend.assemble(column, cache=tmp_path)
    clear(work)
    assert placement(remend.assemble(column, cache=tmp_path), column.transforms) == (4, 4, 0)
    assert not work["pieces"]
    assert all(len(source | target) > 2 for source, target in work["pairs"])


def test_a_pin_of_the_result_is_neither_matched_nor_polished_again(column, work, tmp_path, monkeypatch):
    first = remend.assemble(column, cache=tmp_path)
    poses, pair = {each.id: each.transform for each in first.fragments}, first.joins[0].between
    pin = {"between": pair, "first_from_second": (inverse(poses[pair[0]]) @ poses[pair[1]]).tolist()}
    (path := tmp_path / "pin.json").write_text(json.dumps({"format": 1, "pins": [pin]}))
    clear(work)
    monkeypatch.delattr(polishing, "_polished")
    again = remend.assemble(column, constraints=path, cache=tmp_path)
    assert work == {"pieces": [], "pairs": []}
    for fragment in again.fragments:
        assert fragment.transform == pytest.approx(poses[fragment.id], abs=1e-9)


def test_a_remembered_join_can_be_forbidden_and_allowed_again(column, tmp_path):
    pair = remend.assemble(column, cache=tmp_path).joins[0].between
    (path := tmp_path / "no.json").write_text(json.dumps({"format": 1, "forbidden": [pair]}))
    assert pair not in [join.between for join in remend.assemble(column, constraints=path, cache=tmp_path).joins]
    assert placement(remend.assemble(column, cache=tmp_path), column.transforms) == (4, 4, 0)


def test_a_damaged_cache_is_ignored_and_other_files_are_spared(column, tmp_path):
    remend.assemble(column, cache=tmp_path)
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:100])
    (tmp_path / "mine.npz").write_text("not remend's")
    assert placement(remend.assemble(column, cache=tmp_path), column.transforms) == (4, 4, 0)
    assert (tmp_path / "mine.npz").read_text() == "not remend's"


def test_a_cluster_gives_the_same_result_though_a_worker_is_killed(column, mended_column):
    from distributed import Client, LocalCluster

    with LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        with Client(cluster) as client:
            workers = list(client.run(os.getpid).values())

        def kill(label, done, _):
            if (label, done) == ("Matching", 1) and len(workers) == 2:
                os.kill(workers.pop(), signal.SIGTERM)

        with reporting_to(kill):
            assembly = remend.assemble(column, scheduler=cluster.scheduler_address)
    assert len(workers) == 1
    assert [join.between for join in assembly.joins] == [join.between for join in mended_column.joins]
    for first, second in zip(assembly.fragments, mended_column.fragments, strict=True):
        assert first.transform == pytest.approx(second.transform, abs=1e-6)
