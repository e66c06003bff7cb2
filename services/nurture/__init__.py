"""Offers for people who asked for them."""
