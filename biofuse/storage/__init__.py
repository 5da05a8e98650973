"""Every SQL statement. Other layers open a transaction on a `Store`, and pass it in."""
