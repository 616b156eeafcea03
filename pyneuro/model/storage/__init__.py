"""The files that users keep: weights, and groundings for another day or a machine without Prolog."""
