"""The store, and enrolling, calibrating and identifying as people call them."""
