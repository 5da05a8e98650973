"""The plugin contract, and the scorer that asks for every real score and counts it."""
