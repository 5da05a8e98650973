"""Checks of `biofuse.stats`."""
