"""The one reader of tables: CSV with any usual separator, xlsx, Parquet, JSON Lines and JSON arrays."""
