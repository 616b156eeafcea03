from pathlib import Path

import click

from pyneuro.cli import arguments
from pyneuro.cli.writing import NEW_FILE, Outputs, force_option
from pyneuro.console.printing import note
from pyneuro.errors import TrainingError
from pyneuro.outputs import GROUNDING


@arguments.model_command
@click.option("--out", type=NEW_FILE, required=True, help="The file to write.")
@force_option
@click.option("--snapshot", is_flag=True, help="Let the file open even after DATA has changed.")
@arguments.progress_option
def ground(inputs: arguments.Inputs, out: Path, force: bool, snapshot: bool, progress: bool) -> None:
    """Prove the labelled atoms of DATA, and save their proofs for `train` and `test`."""
    outputs = Outputs(inputs.files(), force=force)
    outputs.reserve(out, GROUNDING)
    from pyneuro.training.trainer import NO_SAVED_RANKING, require_labels

    arguments.divert_prolog_output()
    model = inputs.model()
    if model.program.ranked:
        raise TrainingError(NO_SAVED_RANKING)
    graph = model.ground(inputs.data(), progress=progress, fix_members=False)
    require_labels(graph)
    graph.require_proofs()
    outputs.require_room(out, GROUNDING)
    graph.save(out, force=force, snapshot=snapshot)
    note(f"Wrote the proofs of {len(graph)} labelled atoms to {out}.")
