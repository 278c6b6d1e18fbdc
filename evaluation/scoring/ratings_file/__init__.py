"""Reading ratings that were gathered elsewhere."""
