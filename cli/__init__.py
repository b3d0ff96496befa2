"""The command line: each command parses its options, calls the backend and prints the result."""
