"""The benchmark's suites. run.py finds every module here."""
