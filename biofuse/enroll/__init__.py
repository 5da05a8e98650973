"""Enrolling, in order: plan, extract, check, commit. And finding duplicates."""
