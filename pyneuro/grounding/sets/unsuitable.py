"""How this prover hands a job back."""


class Unsuitable(Exception):
    """The job is one for the prover that takes a goal at a time. The message says why.

    That holds for every mistake in a model or its data too, so each is worded in one place.
    """
