"""The example notebook, the cell magics and interrupts, in a real kernel."""

import base64
import re
import time
from pathlib import Path

import nbformat
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
NOTEBOOK = ROOT / "examples" / "notebook" / "trains.ipynb"
PATIENCE = 120  # seconds


class Kernel:
    def __init__(self, manager, client, started):
        self.manager, self.client, self.started = manager, client, started

    def run(self, code):
        """What the cell prints, with its traceback."""
        return self._printed(self.client.execute(code, stop_on_error=False))

    def interrupt(self, code):
        """As `run`, for an endless cell, which is interrupted once it has made the file `self.started`."""
        self.started.unlink(missing_ok=True)
        request, deadline = self.client.execute(code, stop_on_error=False), time.monotonic() + PATIENCE
        while not self.started.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        self.manager.interrupt_kernel()
        printed = self._printed(request)
        assert self.started.exists(), printed
        return printed

    def _printed(self, request):
        printed = ""
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            content = message["content"] if message["parent_header"].get("msg_id") == request else {}
            printed += content.get("text", "") + "\n".join(content.get("traceback", ()))
            if content.get("execution_state") == "idle":
                return re.sub(r"\x1b\[[\d;]*m", "", printed).strip()


@pytest.fixture(scope="module")
def notebook():
    notebook = nbformat.read(NOTEBOOK, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    return notebook


@pytest.fixture(scope="module")
def kernel(notebook, tmp_path_factory):
    """It has run the notebook, and so has loaded the extension."""
    folder = tmp_path_factory.mktemp("jupyter")
    with pytest.MonkeyPatch.context() as patch:
        for variable in "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR":
            patch.setenv(variable, str(folder))  # apart from the user's own settings
        manager = KernelManager(
            connection_file=str(folder / "kernel.json"),
            client_class="jupyter_client.asynchronous.AsyncKernelClient",  # the kind that nbclient needs
        )
        manager.start_kernel(cwd=str(NOTEBOOK.parent))
    runner, client = NotebookClient(notebook, km=manager, timeout=PATIENCE), manager.blocking_client()
    try:
        runner.execute()
        runner.kc.stop_channels()
        client.start_channels()
        client.wait_for_ready(PATIENCE)
        yield Kernel(manager, client, folder / "started")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_the_notebook_runs(notebook, kernel):
    results = {
        cell.id: output.data
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if output.output_type == "execute_result"
    }
    shown = {
        name: " ".join(re.sub(r"<style.*?</style>|<.*?>", " ", data["text/html"], flags=re.S).split())
        for name, data in results.items()
        if "text/html" in data
    }
    remarks = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", ()))
    assert "training: 100%" in remarks and "Warning" not in remarks
    assert "on 60 held-out atoms model baseline accuracy 1.000" in shown["train"]
    assert base64.b64decode(results["plot"]["image/png"]).startswith(b"\x89PNG")
    assert "a family of 2: roof(closed), roof(open)" in shown["model"]
    scores = r"eastbound\(express\) 0\.9\d* eastbound\(local\) 0\.0\d* eastbound\(shunter\) no proof"
    assert re.search(scores, shown["predict"])
    assert "query arg1 score proved" in shown["frame"] and "shunter NaN False" in shown["frame"]
    causes = re.findall(r"(car\(.*?\)) &lt;yard&gt;:(\d)", shown["why"].partition("Facts by influence")[2])
    assert set(causes[:2]) == {("car(express,2,closed,grain)", "3"), ("car(express,3,open,coal)", "4")}
    assert (
        "eastbound(shunter) has no proof" in shown["why-not"] and "look(shunter,2) fails" in shown["why-not"]
    )


def test_interrupting_a_grounding_leaves_the_kernel_usable(kernel):
    rules = f"""%%model
        :- limit(inferences, 1_000_000_000_000).
        search :- open('{kernel.started}', write, Stream), close(Stream), repeat, fail.
        endless <= search.
        two <= 2."""
    assert kernel.run(rules) == ""
    for _ in range(2):
        printed = kernel.interrupt("model.ground(queries='endless', progress=True)")
        assert printed.splitlines()[-1].startswith("KeyboardInterrupt")
        assert kernel.run("print(model(model.ground(queries='two')).item())") == "2.0"
    threads = "import threading; print([type(each).__module__ for each in threading.enumerate()])"
    assert "threading" in (printed := kernel.run(threads)) and "pyneuro" not in printed


def test_interrupting_training_keeps_the_best_weights(kernel):
    printed = kernel.interrupt(f"""
import torch
model = pyneuro.Model({str(ROOT / "examples/trains/trains.pl")!r})
data = pyneuro.Data.load({str(ROOT / "examples/trains/data.pl")!r})
steps = []

def count(*_):
    steps.append(1)
    if len(steps) == 5:
        open({str(kernel.started)!r}, "w").close()

model.weights["bias"].register_hook(count)
pyneuro.train(model, data, epochs=10**9, patience=0, progress=True)""")
    epoch = re.fullmatch(
        r"TrainingInterrupted: the model holds the weights of epoch (\d+)", printed.splitlines()[-1]
    )
    assert epoch, printed
    same = f"""
other = pyneuro.Model(model.source)
pyneuro.train(other, data, epochs={epoch[1]}, patience=0)
print(all(map(torch.equal, model.parameters(), other.parameters())))"""
    assert kernel.run(same) == "True"


@pytest.mark.parametrize(
    ("cell", "start"),
    [
        (
            "%%model\n:- input(x/1).\nh(X) <= w * x(X).",
            "ModelError: <model>:3: unknown predicate or weight w/0",
        ),
        ("\n\n%%model net\n\nh <= a b.", "ModelError: <net>:5: syntax error"),
        ("%%data\na.\nb :- a.", "DataError: <data>:3: "),
        ("%%model a.b\nh <= 1.", "UsageError: a.b cannot be the name of a Python variable"),
        ("%%model --networks absent\nh <= 1.", "UsageError: --networks takes the name of a dict"),
    ],
)
def test_a_mistake_in_a_cell_is_one_line(kernel, cell, start):
    printed = kernel.run(cell)
    assert printed.startswith(start) and "\n" not in printed


def test_a_cell_takes_a_seed_and_networks_and_is_not_expanded(kernel):
    rules = ":- network(f/1, []). :- weight(w, []). h('$torch {1 + 1}') <= f(w)."
    kernel.run("import torch; given = {'f': torch.nn.Tanh()}")
    assert kernel.run(f"%%model mine --seed 7 --networks given\n{rules}") == ""
    ask = "; print(m.predict(m.ground(queries='h(X)')))"
    printed = kernel.run("m = mine" + ask)
    assert "$torch {1 + 1}" in printed
    assert printed == kernel.run(f"m = pyneuro.Model.from_text({rules!r}, 7, given)" + ask)
