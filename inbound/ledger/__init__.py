"""The database of events and documents, and the store of their bytes."""
