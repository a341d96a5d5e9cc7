"""The config: its models, and how it is loaded."""
