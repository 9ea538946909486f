"""`remend train`: one command for each network."""

from cyclopts import App

train = App(
    name="train",
    help="""Train a network. This needs the `train` extra.

    Example: remend train dip scans/ -o runs/dip
    """,
)
