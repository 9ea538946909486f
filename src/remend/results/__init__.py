"""Groups and joins, and the files that record them."""
