"""What people call: enrolling, identifying, and looking after a gallery."""
