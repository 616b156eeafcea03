"""`Model`: a file of weighted rules, as a torch module."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from torch import Tensor, nn

from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData
from pyneuro.errors import GroundingError, ModelError, WeightsError
from pyneuro.files import AnyPath, read_text
from pyneuro.grounding.binding import bind_data
from pyneuro.grounding.ground import Way, world_of
from pyneuro.ir.program import Program
from pyneuro.language.source import Source
from pyneuro.model.answers import Answer, Answers
from pyneuro.model.graph import Graph
from pyneuro.model.grounding import ground_and_compile
from pyneuro.model.provenance import Provenance
from pyneuro.model.storage.weight_file import read_weights, write_weights
from pyneuro.model.trained_labels import TrainedLabels
from pyneuro.runtime.executable import Run
from pyneuro.runtime.modes import evaluating
from pyneuro.runtime.networks import Networks
from pyneuro.runtime.prepared import Prepared
from pyneuro.runtime.untrained import are_random, have_first_values
from pyneuro.runtime.usage import Usage
from pyneuro.runtime.weights import Weights

if TYPE_CHECKING:
    from pyneuro.explain.results import Failure, Reasons

Modules = Mapping[str, nn.Module]
InputValues = Mapping[str, Tensor]

_log = logging.getLogger(__name__)


class Model(nn.Module):
    """A model file is a program: load only those that you trust."""

    def __init__(
        self, path: AnyPath | Source | Program, seed: int = 0, networks: Modules | None = None
    ) -> None:
        super().__init__()
        self._source: Source | None = None
        if isinstance(path, Program):
            self.program = path
        else:
            self._source = (
                path if isinstance(path, Source) else Source(str(path), read_text(path, ModelError))
            )
            self.program = self._source.program
        self.weights = Weights(self.program.weights, seed, self.program.inputs)
        self.networks = Networks(self.program.networks, networks or {})
        self.provenance = Provenance()
        self.class_weights: Mapping[str, Tensor] = {}  # the trainer sets them while it runs

    @classmethod
    def from_text(cls, text: str, seed: int = 0, networks: Modules | None = None) -> Self:
        return cls(Source("<model>", text), seed, networks)

    @classmethod
    def from_graph(
        cls, graph: Graph, seed: int = 0, networks: Modules | None = None, *, fix_members: bool = True
    ) -> Self:
        """A model of the rules that a graph was grounded with. It needs no Prolog, and cannot ground."""
        model = cls(graph.program, seed, networks)
        if fix_members and graph.labels:
            model.fix_provisionally(graph.usage())
        return model

    def rules_only(self) -> "Model":
        """A model that grounds as this one does and has no weights, to send to another process."""
        model = Model(replace(self.program, weights=(), inputs={}, networks={}))  # nothing to make weights of
        model._source, model.program = self._source, self.program
        model.provenance.column_types = self.provenance.column_types
        return model

    @property
    def source(self) -> Source:
        if self._source is None:
            raise ModelError(
                "this model was made from a saved grounding, so it cannot ground: load the model's own file"
            )
        return self._source

    @property
    def module(self) -> str:
        """The Prolog module that holds the model's clauses."""
        return self.source.module

    def ground(
        self,
        data: Data | BoundData | None = None,
        queries: str | Sequence[str] | None = None,
        *,
        example: str | int | None = None,
        progress: bool = False,
        fix_members: bool = True,
        merge: bool = True,
        share: tuple[int, int] = (0, 1),
        prover: Way = "auto",
    ) -> Graph:
        """Prove the queries, or else the labelled atoms, and compile their proofs.

        The first grounding of labelled atoms gives each family its members, unless `fix_members` is off.
        `example` picks one world. The data is bound and indexed once, for as long as it and the model live.
        `share=(k, n)` proves only the kth of n runs of the worlds; with one world, of its queries.
        `prover` is "goals" to prove a goal at a time, or "sets" for sets of them wherever possible.
        """
        goals = [queries] if isinstance(queries, str) else queries
        if not 0 <= share[0] < share[1]:
            raise ValueError(f"a share is (k, n) with 0 <= k < n, not {share}")
        given = data if isinstance(data, Data) else Data()
        origins = given.origins_now()
        bound = bind_data(self.source, data, self.provenance.column_types)
        world = world_of(bound, example)
        graph = ground_and_compile(
            self.source, bound, goals, progress=progress, merge=merge, share=share, world=world, prover=prover
        )
        graph.report = replace(graph.report, origins=origins, from_connection=given.has_connection())
        if fix_members and graph.labels and not self.weights.fixed:
            self.fix_provisionally(graph.usage())
            self.provenance.adopt_types(bound.column_types)
        return graph

    def fix_provisionally(self, usage: Usage) -> None:
        """Take members and statistics from labels that are not split yet. The trainer takes them anew."""
        self.weights.fix_usage(usage)
        names = [member.name for each in self.program.inputs.values() for member in each.statistics]
        self.provenance.provisional = {name: self.weights[name].detach().clone() for name in names}

    def trained_labels(self) -> TrainedLabels:
        """The labels that the weights were trained on."""
        self._forget_idle_training()
        return self.provenance.labels

    def _forget_idle_training(self) -> None:
        """A gradient that moved no weight is no training."""
        if self.provenance.labels and have_first_values(self.weights) and self.networks.have_first_values():
            self.provenance.labels, self.provenance.outputs = TrainedLabels(), set()

    def warn_if_untrained(self) -> None:
        if are_random(self.program, self.weights):
            _log.warning("The weights are untrained: they have their first, random values.")

    def _prepared(self, graph: Graph, *, settle: bool = False) -> Prepared:
        if isinstance(graph, Data):
            raise GroundingError("a model runs on a Graph, not on Data: call model.ground(data) first")
        prepared: Prepared | None = graph.prepared
        if prepared is None or prepared.signature != Prepared.signature_of(self.weights):
            graph.require_rules(self.program)
            self.provenance.require_types(graph.column_types, graph.file or "this graph")
            prepared = graph.prepared = graph.prepare(self.weights, settle=settle)
        return prepared

    def _run(self, graph: Graph, inputs: InputValues | None) -> Run:
        return Run(
            self.training, self.networks, self._prepared(graph).inputs(inputs or {}), self.class_weights
        )

    def forward(self, graph: Graph, inputs: InputValues | None = None) -> Tensor:
        """A row for each of `graph.queries`: an output's score, else the value; NaN without a proof.

        `inputs` has new values for inputs that were given as tensors.
        """
        return self._prepared(graph).in_order(self.scores(graph, inputs))

    def scores(self, graph: Graph, inputs: InputValues | None = None) -> dict[str, Tensor]:
        """As calling the model, with a tensor for each predicate, whose rows are `graph.rows(key)`."""
        return self._prepared(graph).scores(self._run(graph, inputs))

    def loss(self, graph: Graph, inputs: InputValues | None = None) -> Tensor:
        """The mean, over the labelled queries that have a proof, of their tasks' losses."""
        prepared = self._prepared(graph)
        if not prepared.complete:
            graph.require_proofs()
        loss = prepared.loss(self._run(graph, inputs))
        if loss.requires_grad and graph.noted_in is not self.provenance.labels:
            loss.register_hook(lambda _: self.provenance.note(graph))
        return loss

    def predict(self, graph: Graph, inputs: InputValues | None = None) -> Answers:
        """Each query's answer in plain Python, computed in eval mode."""
        with evaluating(self):
            scores = self.scores(graph, inputs)
        values: list[Any] = [None] * len(graph)
        for key, tensor in scores.items():
            output = self.program.outputs.get(key)
            always = output is not None and output.unproved is not None
            for row, value in zip(graph.rows(key).tolist(), tensor.tolist(), strict=True):
                values[row] = value if always or graph.proved[row] else None
        answers = map(Answer, graph.queries, graph.examples, values, graph.proved.tolist())
        return Answers.of(answers, graph.asked, self.program.outputs)

    def why(
        self,
        data: Data | BoundData | None,
        goal: str,
        *,
        example: str | int | None = None,
        component: int | str | None = None,
        steps: int = 20,
        proof: bool = False,
    ) -> "Reasons":
        """The proof of a goal's one answer, cut to its largest `steps`, and its facts by influence.

        `example` picks a world. `component` picks a class, or a position in a vector. For a model that
        reads tables it gives their rows and cells instead, unless `proof` is set. For a probability, it gives
        the facts by how much they change it.
        """
        from pyneuro.explain.why import why

        return why(self, data, goal, example, component, steps, proof=proof)

    def why_not(
        self, data: Data | BoundData | None, goal: str, *, example: str | int | None = None
    ) -> "Failure":
        """For a goal without a proof, the first goal that fails in each of its rules."""
        from pyneuro.explain.why_not import why_not

        return why_not(self.source, data, goal, example, self.provenance.column_types)

    def missing_members(self, graph: Graph) -> list[str]:
        """The weights that the graph's proofs use and the model does not have. They read as zeros."""
        return list(self._prepared(graph).missing)

    def named_parameters(self, *args: Any, **options: Any) -> Iterator[tuple[str, nn.Parameter]]:
        self.weights.require_fixed()
        return super().named_parameters(*args, **options)

    def parameters(self, recurse: bool = True) -> Iterator[nn.Parameter]:
        self.weights.require_fixed()
        return super().parameters(recurse)

    def reset(self, seed: int | None = None) -> None:
        """Back to the first values, with no members in the families."""
        self.weights.reset(self.weights.seed if seed is None else seed)
        self.networks.reset()
        self.provenance = Provenance()

    def save(self, path: AnyPath, *, force: bool = False) -> None:
        """`force` replaces a file that is not one of pyneuro's weight files."""
        self.weights.require_fixed()
        self.networks.require_all()
        for key, parameter in self.named_parameters():
            if parameter.requires_grad and not parameter.isfinite().all():
                name = key.removeprefix("weights.")
                raise WeightsError(f"{path}: it was not written, since the weight {name} is not finite")
        self._forget_idle_training()
        write_weights(path, self.program, self.state_dict(), self.provenance, force=force)

    def load(self, path: AnyPath, *, reuse: bool = False) -> None:
        """`reuse` takes every weight that fits by name and shape, even if the rules have changed."""
        self.networks.require_all()
        state, provenance = read_weights(path, self.program, self.state_dict(), reuse=reuse)
        self.load_state_dict(state)
        self.provenance = provenance

    def to_dot(self) -> str:
        """The rules, with the predicates and weights that each uses, for Graphviz to draw."""
        from pyneuro.display.dot import of_model

        if self._source is None:
            raise ModelError("a saved grounding lacks the conditions of its rules: draw the model's own file")
        return of_model(self._source)

    def __repr__(self) -> str:
        from pyneuro.display.summary import of_model

        return of_model(self)

    def _repr_html_(self) -> str:
        from pyneuro.display.html import of_model

        return of_model(self)
