"""The Python modules here are `tools/bench ocloc`. The C programs are the suites that tools/bench times."""
