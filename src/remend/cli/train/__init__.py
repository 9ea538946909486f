"""`remend train`: one command for each network."""

from cyclopts import App

from remend.cli.train.assembly import fracture_surface, join_score
from remend.cli.train.dip import dip, verdict
from remend.cli.train.phformer import phformer

train = App(
    name="train",
    help="""Train a network. This needs the `train` extra.

    Example: remend train dip scans/ -o runs/dip
    """,
)
train.command(dip)
train.command(verdict)
train.command(fracture_surface)
train.command(join_score)
train.command(phformer)
