"""Why an atom has its score, and why a goal has no proof."""
