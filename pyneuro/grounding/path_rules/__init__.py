"""library(pyneuro/path_rules): thousands of rules of a knowledge graph at once, by sparse products."""
