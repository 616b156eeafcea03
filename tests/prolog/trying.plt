:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/discovery/trying').
:- use_module('../../prolog/pyneuro/language/facts').

endless(X) :- endless(X).

outcomes(Goal, X, Outcomes) :-
    findall(X-Fault, tried(Goal, 3, 10000, Fault), Outcomes).

:- begin_tests(trying).

test(each_answer, Outcomes == [a-0, b-0, c-0]) :-
    outcomes(member(X, [a, b, c]), X, Outcomes).
test(no_answer_is_no_fault, Outcomes == []) :-
    outcomes(member(X, []), X, Outcomes).
test(faults, [forall(member(Goal, [between(1, 4, X), endless(X), X is 1 / 0, X = f(_), numlist(1, 1000, X)])),
              true(Outcomes == [0-1])]) :-
    outcomes(Goal, X, Outcomes).
test(keys_of_atoms, Keys == [[p, 1], [q, 2]]) :-
    maplist(to_cell, [q(a, b), (p(a) :- []), p(b), 7], Cells),
    cell_keys(Cells, Keys).
test(arguments_of_one_name, Rows == [[1, 2], [3, 4]]) :-
    maplist(to_cell, [q(1, 2), p(5), q(3, 4)], Cells),
    cell_arguments(Cells, q, Rows).

:- end_tests(trying).
