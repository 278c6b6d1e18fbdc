"""Spammer filters. They work on plain ratings, and need no database."""

FILTERS = ("robust", "paper", "none")
