"""Runs other projects' test suites on vulcl, and keeps their results."""
