"""A restart that either completes or does not begin."""
