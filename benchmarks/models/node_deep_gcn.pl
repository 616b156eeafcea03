% Three graph convolutions (Kipf and Welling) that classify each node.
:- use_module(library(pyneuro)).

:- input(x/1, [$features]).
:- input(edge/2).
:- output(y/1, classes($classes)).
:- activation(relu).

:- weight(w1, [$width,$features]).
:- weight(b1, [$width], [init(zeros)]).
:- weight(w2, [$width,$width]).
:- weight(b2, [$width], [init(zeros)]).
:- weight(w3, [$outputs,$width]).
:- weight(b3, [$outputs], [init(zeros)]).

link(Y, X) :- edge(Y, X).
link(X, X) :- x(X).

degree(X) <= sum(1), link(_, X).
h1(X) <= w1 * sum(x(Y) / sqrt(degree(X) * degree(Y))), b1, link(Y, X).
h2(X) <= w2 * sum(h1(Y) / sqrt(degree(X) * degree(Y))), b2, link(Y, X).
y(X) <= w3 * sum(h2(Y) / sqrt(degree(X) * degree(Y))), b3, link(Y, X).
