"""From folders and files to samples, and from bytes to pixels."""
