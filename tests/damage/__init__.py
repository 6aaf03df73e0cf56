"""The campaign of damaged files, and the tests of what it has found."""
