"""Which of a circuit's parameters can be trained, and within which bounds."""
