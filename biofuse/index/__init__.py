"""What a search keeps in memory, and the stored index and models that it is loaded from."""
