"""Open3D's pose graphs: one for a group, with a node for each member and an edge for each join."""

import json
from typing import Any

import numpy as np

from remend.geometry.poses import inverse
from remend.results.exports.job import Job
from remend.results.poses_file import relative_path


def write(job: Job) -> None:
    for name, members in job.groups():
        numbers = {member.id: number for number, member in enumerate(members)}
        # Open3D passes over "id" and "file", which tell a script what each node is.
        nodes = [
            _entry(
                "PoseGraphNode", id=one.id, file=one.file and relative_path(one.file, job.folder), pose=one.transform
            )
            for one in members
        ]
        confidences = {
            (numbers[join.between[0]], numbers[join.between[1]]): float(join.confidence)
            for join in job.poses.joins
            if numbers.keys() >= set(join.between)
        }
        # Open3D cannot read a graph without edges, so a group that lists no joins is tied to its first member.
        edges = [
            _entry(
                "PoseGraphEdge",
                source_node_id=source,
                target_node_id=target,
                uncertain=False,
                confidence=confidence,
                transformation=inverse(members[target].transform) @ members[source].transform,
                information=np.eye(6),
            )
            for (source, target), confidence in (confidences or {(0, k): 0.0 for k in range(1, len(members))}).items()
        ]
        job.write(f"{name}.json", json.dumps(_entry("PoseGraph", nodes=nodes, edges=edges), indent=1) + "\n")


def _entry(class_name: str, **fields: Any) -> dict[str, Any]:
    """Matrices are stored column by column."""
    flat = {key: value.T.ravel().tolist() if isinstance(value, np.ndarray) else value for key, value in fields.items()}
    return {"class_name": class_name, "version_major": 1, "version_minor": 0, **flat}
