"""One training loop, and the batches and losses of each network."""
