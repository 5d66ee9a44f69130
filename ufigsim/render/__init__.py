"""Truth tables to images."""
