:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/language/goal_texts').

:- begin_tests(goal_texts).

test(cells, Goal == ['p/6', [a, 1.5, '2017-11-01', '01/11/2017', @(none), @(none)]]) :-
    goal_cells(user, "p(a, 1.5, 2017-11-1, 1/11/2017, X-1-2, X)", Goal).
test(no_arguments, Goal == ['', []]) :-
    goal_cells(user, "p", Goal).
test(changed, Text == "p(A,7,A)") :-
    changed_goal(user, "p(X, a, X)", [@(none), 7, @(none)], Text).

:- end_tests(goal_texts).
