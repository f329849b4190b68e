"""Runs the fuzzers of test/fuzz, and keeps their corpus and their record."""
