"""The three forms of a model on its way to torch: Program, Forest and Plan. They need only numpy."""
