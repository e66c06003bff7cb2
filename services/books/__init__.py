"""The month's close: its figures, Stripe's own books, and the download for an accountant."""
