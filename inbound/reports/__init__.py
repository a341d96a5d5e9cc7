"""How events and documents are shown."""
