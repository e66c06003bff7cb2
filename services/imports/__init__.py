"""Bookings and customers that come from another system."""
