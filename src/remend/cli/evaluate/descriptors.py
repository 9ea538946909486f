"""`remend evaluate descriptors`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from remend.cli.display import progress_bars
from remend.errors import InputError

if TYPE_CHECKING:
    from remend.evaluation.descriptors import Score


def descriptors(
    *benchmarks: Path,
    model: Annotated[tuple[Literal["fpfh", "fast", "published"], ...], Parameter(negative=())] = ("fpfh", "fast"),
    rotated: Annotated[bool, Parameter(negative=())] = False,
    log: str = "gt.log",
    pairs: int | None = None,
    keypoints: int = 5000,
    scale: float | None = None,
    weights: Path | None = None,
    device: str = "cpu",
    seed: int = 0,
    json: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Feature Matching Recall and registration recall, on the 3DMatch or ETH layout.

    Example: remend evaluate descriptors 3DMatch_test/ --rotated

    Args:
        benchmarks: Folders to search for scenes: numbered clouds, in metres, with a list of pairs.
        model: A descriptor to measure; repeat it for several.
        rotated: Turn each cloud at random.
        log: The name of each scene's list of pairs.
        pairs: At most this many from each scene.
        keypoints: For each cloud.
        scale: In metres. The default is 0.05 for 3DMatch and 0.1 for ETH, which gives the poster's patches.
        weights: Your own weights, for the one network among the models.
        device: cpu or cuda.
        seed: Of the keypoints and the rotations.
        json: Print JSON instead of a table.
    """
    from remend.datasets.benchmark import benchmark_scenes
    from remend.evaluation import descriptors as evaluation

    scenes = [scene for root in benchmarks for scene in benchmark_scenes(root, log)]
    if not scenes:
        raise InputError("Give the folder of a benchmark.")
    if min(keypoints, 1 if pairs is None else pairs, 1 if scale is None else scale) <= 0:
        raise InputError("--keypoints, --pairs and --scale must be positive.")
    protocol = evaluation.Protocol(keypoints, rotated, pairs, scale, seed)
    rows: list[tuple[str, str, Score]] = []
    with progress_bars():
        for method in model:
            scores = [evaluation.evaluate(scene, method, protocol, weights=weights, device=device) for scene in scenes]
            rows += [(method, scene.name, score) for scene, score in zip(scenes, scores, strict=True)]
            rows.append((method, _ALL, evaluation.overall(scores)))
    print(_as_json(rows) if json else _as_table(rows))


_ALL = "all"
_NAME_WIDTH = 26


def _as_json(rows: list[tuple[str, str, Score]]) -> str:
    import json
    import math

    def finite(score: Score) -> dict[str, float | None]:
        return {name: value if math.isfinite(value) else None for name, value in score._asdict().items()}

    return json.dumps([{"model": method, "scene": scene, **finite(score)} for method, scene, score in rows])


def _as_table(rows: list[tuple[str, str, Score]]) -> str:
    from statistics import pstdev

    lines = [f"{'Model':10}{'Scene':{_NAME_WIDTH}} Pairs    FMR    std  Inliers  By RMSE  By pose  ms each"]
    for method, scene, (pairs, recall, ratio, by_rmse, by_pose, milliseconds) in rows:
        recalls = [score.matching_recall for other, name, score in rows if other == method and name != _ALL]
        spread = f"{pstdev(recalls):.3f}" if scene == _ALL else ""
        figures = f"{pairs:6}{recall:7.3f}{spread:>7}{ratio:9.3f}{by_rmse:9.3f}{by_pose:9.3f}{milliseconds:9.3f}"
        lines.append(f"{method:10}{scene[:_NAME_WIDTH]:{_NAME_WIDTH}}{figures.replace('nan', '  -')}")
    return "\n".join(lines)
