"""A dataset described as in section 4.3 of the IGC paper."""
