"""`inbound init`: from a few questions to a config that works."""
