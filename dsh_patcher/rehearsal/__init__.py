"""Runs a real DSH against scripted models. Doctor, eval, the demo and the tests all use it."""
