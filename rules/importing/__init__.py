"""Read someone's spreadsheet, and ask about whatever in it is not sure.

`review` does that for any `Layout`. The modules whose names begin with "booking" are one use of it,
and those that begin with "customer" are another.
"""
