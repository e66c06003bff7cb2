"""Money in and out. Read in this order: sessions, settle, fulfil, refunds."""
