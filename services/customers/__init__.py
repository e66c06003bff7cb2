"""Who has bought, and how they prove it."""
