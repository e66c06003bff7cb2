"""Bookings that come from another system."""
