"""Joining galleries. States are merged, so neither order nor repetition matters."""
