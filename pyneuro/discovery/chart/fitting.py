"""Learning a composition table: find the rules as a grammar of the stories, then weigh them by the labels."""

from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import Tensor
from torch.optim.adam import adam

from pyneuro.discovery.chart.parser import Chart
from pyneuro.discovery.tally import Triple
from pyneuro.ties import first_largest

Tick = Callable[[int], bool]  # counts the steps that were made, and says whether there is time for more

_NOISE = 0.02  # the chance that a label is drawn at random, so that a stray label seldom earns a rule
_SMOOTHING = (0.1, 1e-4)  # the uses credited to every rule, at the first step and at the last
_JITTER = 0.3
_DISCOUNT = 0.3  # a rule with fewer uses than this fades away
_WORTH = 0.3  # the log-likelihood that a rule must add to be kept
_DECIMALS = 6  # of what is compared, so that rounding decides no tie
_PULL = 0.02  # how firmly a confidence is held to its start
_LEAST_CASES = 0.05  # uses in distinct cases, averaged over the restarts
_DOUBT = 5.0  # uses of a pair that are taken to give nothing, so that a rare rule starts less sure
_KNOWN_USES = 50.0
# The optimiser's class would import torch's compiler, which takes longer than most fits do.
_adam = partial(
    adam, lr=0.15, beta1=0.9, beta2=0.999, eps=1e-3, weight_decay=0, amsgrad=False, maximize=False
)


@torch.enable_grad()
def fit_table(
    chart: Chart,
    known: Iterable[Triple],
    restarts: int,
    steps: int,
    generator: torch.Generator,
    tick: Tick,
    *,
    pooled: bool,
) -> Tensor:
    """Confidences [head, first, second]. The rules are those of all restarts if `pooled`, or of the best."""
    credited = torch.zeros((chart.size,) * 3, dtype=torch.float64)
    for first, second, head in known:
        credited[head, first, second] = _KNOWN_USES
    runs = [
        grow_grammar(chart, credited, steps, generator, tick) for k in range(restarts) if not k or tick(0)
    ]
    grammars, likelihoods = zip(*runs, strict=True)
    found = torch.stack(grammars).mean(0) if pooled else grammars[likelihoods.index(max(likelihoods))]
    found = found * (found > _LEAST_CASES) + credited

    def weighed(table: Tensor) -> Tensor:
        uses = count_uses(chart, table)
        uses = uses * (uses > 0.5) + credited
        return weigh_rules(chart, uses / (uses.sum(0) + _DOUBT), steps, tick)

    table = weighed(found / (found.sum(0) + 1))
    # Weighed again, since the dropped rules took some of the others' confidence.
    return weighed(drop_needless(chart, table, (table > 0) & (credited == 0), tick))


def grow_grammar(
    chart: Chart, known: Tensor, steps: int, generator: torch.Generator, tick: Tick
) -> tuple[Tensor, float]:
    """Each rule's expected uses, and the log-likelihood, of a grammar that expands labels into their chains.

    This is expectation maximisation. Having to produce the chains makes a rule costly unless it recurs,
    which telling the labels apart would not. `known` has uses that are credited at every step.
    """
    # Each case counts once: a repeated chain says nothing new about which rules exist.
    labels = chart.labels / chart.labels.sum(1, keepdim=True)
    prior = labels.sum(0) + 0.1
    prior /= prior.sum()
    first, last = _SMOOTHING
    jitter = torch.randn(known.shape, generator=generator, dtype=known.dtype) * _JITTER
    credit = known + first * jitter.exp()
    stops = credit.sum((1, 2))
    for step in range(1, steps + 1):
        total = credit.sum((1, 2)) + stops
        table = (credit / total[:, None, None]).requires_grad_()
        stop = (stops / total).requires_grad_()
        likelihood = (labels * _with_noise(chart.scores(table, stop) * prior).log()).sum()
        # A probability times its gradient is its expected count.
        by_table, by_stop = torch.autograd.grad(likelihood, [table, stop])
        uses, stops = by_table * table.detach(), by_stop * stop.detach() + 0.1
        credit = known + uses**2 / (uses + _DISCOUNT) + first * (last / first) ** (step / steps)
        if not tick(1):
            break
    return uses, round(likelihood.item(), _DECIMALS)


def weigh_rules(chart: Chart, start: Tensor, steps: int, tick: Tick) -> Tensor:
    """Confidences near `start` that tell the labels apart. A rule that starts at 0 stays there."""
    present = start > 0
    first = start[present].logit(eps=1e-3)
    logits = first.clone().requires_grad_()
    mean, square, step = torch.zeros_like(first), torch.zeros_like(first), torch.tensor(0.0)
    for _ in range(steps):
        fit = _label_fit(chart, start.masked_scatter(present, logits.sigmoid()))
        (gradient,) = torch.autograd.grad(_PULL * (logits - first).square().sum() - fit, logits)
        _adam([logits.detach()], [gradient], [mean], [square], [], [step])
        if not tick(1):
            break
    return start.masked_scatter(present, logits.detach().sigmoid())


def drop_needless(chart: Chart, table: Tensor, candidates: Tensor, tick: Tick) -> Tensor:
    """Without the candidates that the labels can spare, tried from the least used.

    A grammar also makes rules that only shorten frequent patterns, and those need not be true.
    """
    uses = count_uses(chart, table)
    table = table.clone()
    fit = _label_fit(chart, table)
    for rule in sorted(map(tuple, candidates.nonzero().tolist()), key=lambda rule: uses[rule].item()):
        if not tick(0):
            break
        confidence, table[rule] = table[rule].item(), 0
        without = _label_fit(chart, table)
        if without > fit - _WORTH:
            fit = without
        else:
            table[rule] = confidence
    return table


@torch.enable_grad()
def count_uses(chart: Chart, table: Tensor) -> Tensor:
    """How often each rule is expected to serve in deriving the training stories' labels."""
    table = table.clone().requires_grad_()
    likelihood = (chart.labels * _with_noise(chart.scores(table)).log()).sum()
    return (torch.autograd.grad(likelihood, table)[0] * table.detach()).round(decimals=_DECIMALS)


def misfit(chart: Chart, table: Tensor) -> float:
    """The fraction of training stories that the table gets wrong, beyond those whose labels conflict."""
    scores = chart.scores(table)
    best = torch.from_numpy(first_largest(scores.numpy(force=True)))[:, None]
    right = (chart.labels * (scores > 0)).gather(1, best).sum()
    return float((chart.labels.amax(1).sum() - right) / chart.labels.sum())


def _label_fit(chart: Chart, table: Tensor) -> Tensor:
    """The labels' log-likelihood given the chains. Cases weigh 1 on average, and frequent ones more."""
    labels = chart.labels / chart.labels.sum(1, keepdim=True).sqrt()
    scores = chart.scores(table) + 1e-30
    logs = _with_noise(scores / scores.sum(1, keepdim=True)).log()
    return (labels * logs).sum() * len(labels) / labels.sum()


def _with_noise(scores: Tensor) -> Tensor:
    return (1 - _NOISE) * scores + _NOISE * scores.mean(1, keepdim=True) + 1e-300
