"""The plugin contract, and the one door through which every real score is asked for."""
