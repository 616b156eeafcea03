% Two GraphSAGE layers (Hamilton et al.) that classify each node.
:- use_module(library(pyneuro)).

:- input(x/1, [$features]).
:- input(edge/2).
:- output(y/1, classes($classes)).
:- activation(relu).

:- weight(own1, [$width,$features]).
:- weight(w1, [$width,$features]).
:- weight(b1, [$width], [init(zeros)]).
:- weight(own2, [$outputs,$width]).
:- weight(w2, [$outputs,$width]).
:- weight(b2, [$outputs], [init(zeros)]).

h(X) <= own1 * x(X), w1 * mean(x(Y) for edge(Y, X)), b1.
y(X) <= own2 * h(X), w2 * mean(h(Y) for edge(Y, X)), b2.
