"""The outside world. Each gateway returns our own types and raises our own errors."""
