"""The years that a typed date may be in. Any other is a mistake, and may overflow in arithmetic."""

YEARS = range(2000, 2201)
