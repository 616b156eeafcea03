from pyneuro.cli import arguments


@arguments.model_command
@arguments.network_option
@arguments.weights_options
@arguments.seed_option
def repl(inputs: arguments.Inputs) -> None:
    """Open a Prolog toplevel in which score(Goal, Value) asks MODEL."""
    arguments.import_engine()
    from pyneuro.repl import Workspace, run

    model = inputs.model()
    inputs.load_weights(model)
    run(Workspace(model, inputs.data_paths))
