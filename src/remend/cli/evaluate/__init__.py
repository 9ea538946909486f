"""`remend evaluate`: the papers' measures on their benchmarks."""

from cyclopts import App

from remend.cli.evaluate.assembly import assembly
from remend.cli.evaluate.descriptors import descriptors

evaluate = App(
    name="evaluate",
    help="""Measure a method on a public benchmark.

    Example: remend evaluate descriptors 3DMatch_test/
    """,
)
evaluate.command(descriptors)
evaluate.command(assembly)
