"""A dataset with its card, its ratings and its tables, as a folder that can be published."""
