"""Visual Dialog: its files, its answer options, and what is said of those options."""
