"""What is on sale, when, and at what price."""
