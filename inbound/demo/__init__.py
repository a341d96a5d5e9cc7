"""Sample files, and the demo that runs on them."""
