import click

from pyneuro.cli import arguments
from pyneuro.console.printing import print_result


@arguments.model_command
@arguments.network_option
@arguments.weights_options
@arguments.untrained_option
@click.option(
    "--all", "all_labels", is_flag=True, help="Measure every label, also those that were trained on."
)
@arguments.computing_options
def test(
    inputs: arguments.Inputs, untrained: bool, all_labels: bool, device: str, progress: bool, as_json: bool
) -> None:
    """Measure MODEL on the test part of DATA, or else on its labels that the weights were not trained on."""
    from pyneuro.runtime.devices import find_device
    from pyneuro.training import evaluate

    find_device(device)
    model, data = inputs.labelled()
    inputs.require_weights(model, untrained=untrained)
    print_result(evaluate(model, data, device=device, progress=progress, all_labels=all_labels), as_json)
