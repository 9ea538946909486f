"""Carries a search over from one run to the next.

What is remembered only proposes: a join keeps its verdict only while the pieces around it lie as they did.
"""

from collections import Counter

import numpy as np

from remend.assembly.bench import Bench
from remend.assembly.decisions import Fused
from remend.assembly.tray import Lead, Tray
from remend.geometry.pose_graph import Layout
from remend.geometry.poses import inverse
from remend.jobs.cache import Cache, digest

_PLACE = np.dtype([("key", np.int64), ("group", np.int64), ("group_from_file", float, (4, 4))])
_LEAD = np.dtype([("log_odds", float), ("source", np.int64), ("target", np.int64), ("pose", float, (4, 4))])
_VERDICT = np.dtype([("key", np.int64), ("log_odds", float)])


def remember(cache: Cache, bench: Bench, fused: Fused, tray: Tray) -> None:
    places = [
        (bench.keys[piece], body.anchor, bench.from_file(piece, pose))
        for body in tray.bodies
        for piece, pose in fused.unfused(body.layout).items()
    ]
    leads = [(odds, tray.keys[source], tray.keys[target], pose) for odds, source, target, pose in tray.leads]
    explored = np.array(list(tray.explored), np.int64)
    verdicts = np.array(list(tray.verdicts.given.items()), _VERDICT)
    cache.store(_key(bench), [np.array(places, _PLACE), np.array(leads, _LEAD), explored, verdicts])


def recall(cache: Cache, bench: Bench, fused: Fused, tray: Tray) -> None:
    if not (remembered := cache.load(_key(bench))):
        return
    places, leads, explored, verdicts = remembered
    tray.verdicts.earlier = dict(verdicts.tolist())
    index = {key: piece for piece, key in enumerate(tray.keys)}
    tray.explored.update(map(tuple, explored.tolist()))
    tray.offer(
        Lead(odds, index[source], index[target], pose)
        for odds, source, target, pose in leads.tolist()
        if source in index and target in index
    )
    tray.adopt(_layouts(bench, fused, {int(place["key"]): place for place in places}))


def _key(bench: Bench) -> int:
    return digest("search", bench.unit)


def _layouts(bench: Bench, fused: Fused, places: dict[int, np.void]) -> list[Layout]:
    """Pieces that are pinned together go where the one from the largest group was."""
    sizes = Counter(place["group"] for place in places.values())
    layouts: dict[int, Layout] = {}
    for piece, members in enumerate(fused.members):
        if known := {member: places[bench.keys[member]] for member in members if bench.keys[member] in places}:
            member, place = max(known.items(), key=lambda item: sizes[item[1]["group"]])
            pose = bench.from_piece(member, place["group_from_file"]) @ inverse(members[member])
            layouts.setdefault(int(place["group"]), {})[piece] = pose
    return [layout for layout in layouts.values() if len(layout) > 1]
