"""Databases as tables, and the queries of `sql(...)` sources."""
