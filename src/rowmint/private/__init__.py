"""Fitting a table with differential privacy. docs/differential-privacy.md gives the argument, file by file."""
