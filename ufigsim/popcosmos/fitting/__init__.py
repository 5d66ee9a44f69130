"""Fitting a model to catalogues (section 4)."""
