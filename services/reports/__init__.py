"""What staff look at. Nothing here writes."""
