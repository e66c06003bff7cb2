"""What the shop tells its own people: what needs attention, each sale, and each day."""
