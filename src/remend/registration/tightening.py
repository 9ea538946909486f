"""Closes the loops of grown groups, and refines every link at the resolution of the scans."""

from collections.abc import Sequence

from remend.geometry.pose_graph import Layout, between
from remend.jobs.threads import in_parallel
from remend.registration.comparing import Survey
from remend.registration.graph import Edge, overlaps, reconciled, strain
from remend.registration.growing import AGREES
from remend.registration.polish import polish

_LINKS_PER_SCAN = 8  # those of most overlap; more views of one place add time and little else
_LEAST_OVERLAP = 0.15  # with less, a link is seldom confirmed and holds little
_CONFIRMED = 0.5  # confidence in a pose that the rest of the group already implies
_LEAST_STIFFNESS = 1e-3  # of an even one, so that a link whose surfaces can slide still holds its scans


def tightened(
    survey: Survey, layouts: Sequence[Layout], edges: Sequence[Edge]
) -> tuple[list[Layout], list[tuple[Edge, dict[str, float]]]]:
    """(the refined layouts; each link, with its overlap, residual and misclosure in the scans' unit)."""
    results, links, scans = [], [], survey.scans
    for layout in layouts:
        shares = overlaps(layout, scans)
        own = [edge for edge in edges if edge.source in layout]
        own += _loop_closures(survey, layout, shares, {edge[:2] for edge in own})
        layout = reconciled(layout, own, scans, level=survey.level)
        polished = in_parallel(lambda edge: _polished(survey, edge), own, label="Refining")
        layout = reconciled(layout, [edge for edge, _ in polished], scans, level=survey.level)
        results.append(layout)
        for edge, residual in polished:
            misclosure = strain(edge, between(layout, *edge[:2]), scans) * scans[0].scale
            links.append((edge, {"overlap": shares.get(edge[:2], 0), "residual": residual, "misclosure": misclosure}))
    return results, links


def _loop_closures(
    survey: Survey, layout: Layout, shares: dict[tuple[int, int], float], known: set[tuple[int, int]]
) -> list[Edge]:
    ranked = sorted((pair for pair in shares if shares[pair] > _LEAST_OVERLAP), key=lambda pair: -shares[pair])
    wanted = {pair for scan in layout for pair in [each for each in ranked if scan in each][:_LINKS_PER_SCAN]}
    edges = in_parallel(lambda pair: survey.examined(*pair, between(layout, *pair)), sorted(wanted - known))
    return [
        edge
        for edge in edges
        if edge.confidence > _CONFIRMED and strain(edge, between(layout, *edge[:2]), survey.scans) < AGREES
    ]


def _polished(survey: Survey, edge: Edge) -> tuple[Edge, float]:
    source, target = survey.scans[edge.source], survey.scans[edge.target]
    fit = polish(source.cloud.points, target.cloud.points, edge.pose, source.scale, survey.upright(*edge[:2]))
    information = fit.information + _LEAST_STIFFNESS * edge.information
    return edge._replace(pose=fit.pose, information=information), fit.residual
