"""Examples, the file formats they come in, and the task registry."""
