"""Indexing, search and fusion over scores alone, after Murakami, Takahashi and Matsuura.

Equation and section numbers are that paper's. Scores here are similarities, and NaN is missing.
"""
