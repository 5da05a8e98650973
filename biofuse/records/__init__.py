"""The registry: people's records, review, audit, tokens and export."""
