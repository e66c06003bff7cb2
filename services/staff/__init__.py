"""Who may act for the shop."""
