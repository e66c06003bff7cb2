"""Renew memberships, and change them."""
