"""A local stand-in for the part of Stripe that the shop uses. It imports nothing of the shop."""
