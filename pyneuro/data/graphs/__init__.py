"""The graphs of other libraries as facts."""
