"""Cutting slaps and pages into single prints."""
