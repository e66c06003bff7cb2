"""Pure functions: no Flask, database or clock."""
