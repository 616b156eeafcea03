"""Files as tables: CSV and its kin, JSON Lines, Parquet and Excel."""
