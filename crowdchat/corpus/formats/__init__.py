"""A module for each file format. Each has `write(records, file, longest)`."""

FORMAT_VERSION = 1
EXPORT_FORMATS = ("jsonl", "parquet", "table")
