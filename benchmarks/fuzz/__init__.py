"""Feed mutated files to the readers. Each must give a clear refusal or the right answer."""
