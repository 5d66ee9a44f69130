"""The stages as users call them: each takes a Config and a tile's number."""
