"""From an empty data folder to a live shop, in the browser."""
