"""Aligning overlapping scans: matching, the verdict, many-scan alignment."""
