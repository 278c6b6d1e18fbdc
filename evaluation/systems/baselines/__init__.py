"""The systems that write candidates. Nothing here knows of Django or of the database."""
