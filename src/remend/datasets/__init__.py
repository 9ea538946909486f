"""Scans whose poses are known: public layouts and generated sets."""
