"""Getting each document to its destination exactly once."""
