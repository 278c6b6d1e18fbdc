"""Reading ratings that were gathered elsewhere."""

from evaluation.scoring.ratings_file.reading import RatingsFile, read_ratings

__all__ = ["RatingsFile", "read_ratings"]
