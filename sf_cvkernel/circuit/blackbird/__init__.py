"""Reading and writing Blackbird text."""
