"""Presets, installed as `ufigsim.configs`."""
