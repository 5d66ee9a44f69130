"""Validated, frozen configuration."""
