"""Model and Graph, with their answers, streams and stored files."""
