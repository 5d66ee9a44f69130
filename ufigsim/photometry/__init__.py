"""Filters, AB magnitudes, extinction and distances."""
