"""Putting broken objects back together."""
