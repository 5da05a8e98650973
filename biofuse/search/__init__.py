"""One attempt, in order: pair, extract, shortlist, score, decide, report."""
