"""Measure the shop beside a floor: the least that Flask and SQLAlchemy can do for the same job."""
