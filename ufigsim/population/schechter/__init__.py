"""Luminosity functions and templates (Herbel et al. 2017), and their fit to published tables."""
