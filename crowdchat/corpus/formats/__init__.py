"""A module for each file format. Each has `write(records, file, longest)`, and some `read(path)`."""

FORMAT_VERSION = 1
EXPORT_FORMATS = ("jsonl", "parquet", "table", "igc", "vqg")
IMPORT_FORMATS = (*EXPORT_FORMATS, "release")
