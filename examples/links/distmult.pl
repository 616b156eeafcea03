% DistMult on a knowledge graph's folder. For ComplEx, write complex in place of distmult.
:- use_module(library(pyneuro)).

:- input(train/3).  :- input(valid/3).  :- input(test/3).
:- output(link/3, ranking(3), [candidates(entity/1), filtered, columns([relation, head, tail])]).
:- splits(part/2).

:- distmult(embedded, 128).
link(R, X, Y) <= embedded(R, X, Y).

entity(X) :- train(X, _, _) ; train(_, _, X).

% Each fact is asked from both of its ends.
1 :: link(R, X, Y) :- fact(_, R, X, Y).

fact(Part, R, X, Y) :- stated(Part, X, R, Y).
fact(Part, inverse(R), Y, X) :- stated(Part, X, R, Y).

stated(train, X, R, Y) :- train(X, R, Y).
stated(valid, X, R, Y) :- valid(X, R, Y), \+ train(X, R, Y).
stated(test, X, R, Y) :- test(X, R, Y), \+ train(X, R, Y), \+ valid(X, R, Y).

part(link(R, X, Y), Part) :- fact(Part, R, X, Y).
