"""Keeping a shop sound."""
