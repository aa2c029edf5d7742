"""Tells whether a vision route can judge an implementation against its design."""
