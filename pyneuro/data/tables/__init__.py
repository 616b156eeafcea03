"""What every table has: columns, their types, and conversions between those."""
