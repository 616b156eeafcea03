from pathlib import Path

import click

from pyneuro.cli import arguments
from pyneuro.cli.networks import network_option
from pyneuro.console import loading
from pyneuro.console.printing import print_result


@click.command()
@arguments.model_argument
@arguments.data_argument
@network_option
@arguments.weights_options
@arguments.untrained_option
@click.option(
    "--all", "all_labels", is_flag=True, help="Measure every label, also those that were trained on."
)
@arguments.seed_option
@arguments.device_option
@arguments.progress_option
@arguments.json_option
def test(
    model_path: Path,
    data_paths: tuple[str, ...],
    weights: Path | None,
    reuse: bool,
    untrained: bool,
    all_labels: bool,
    seed: int,
    device: str,
    progress: bool,
    as_json: bool,
) -> None:
    """Measure MODEL on the test part of DATA, or else on its labels that the weights were not trained on."""
    from pyneuro.runtime.devices import find_device
    from pyneuro.training import evaluate

    find_device(device)
    model, data = arguments.load_labelled(model_path, data_paths, seed)
    loading.require_weights(model, weights, reuse=reuse, untrained=untrained)
    print_result(evaluate(model, data, device=device, progress=progress, all_labels=all_labels), as_json)
