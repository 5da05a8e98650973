"""SourceAFIS's Java libraries, which also read WSQ and standard minutiae records for us."""
