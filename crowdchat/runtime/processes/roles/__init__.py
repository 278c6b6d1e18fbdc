"""A module for each kind of process. Only its own is imported, once Django has been set up."""
