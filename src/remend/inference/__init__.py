"""Runs a network, and holds the shipped weights."""
