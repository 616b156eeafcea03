% The model of the files beside it, which earlier releases wrote. Do not edit it.
:- use_module(library(pyneuro)).
:- input(x/1, []).  :- standardize(x/1).
:- input(colour/2).  :- input(edge/2).
:- output(y/1, binary).
:- weight(of(_), [2]).  :- weight(w, [2]).  :- weight(v, [1,2]).  :- weight(half, [], [fixed, init(0.5)]).

near(A, B) :- edge(A, B) ; edge(B, A).
own(A) <= w * x(A), of(Colour), colour(A, Colour).
y(A) <= v * (own(A) + half * mean(own(B) for near(A, B))).
