:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/grounding/fetching').
:- use_module('../../prolog/pyneuro/store').
:- use_module(support).

% In place of Python, which holds e(1, a) and e(2, f(x)). It counts what is asked of it.
janus:py_iter(_:matches(_, [First, _]), [@(true), @(true), Rows]) :-
    flag(asked, Count, Count + 1),
    findall([A, B], ( member([A, B], [[1, a], [2, -("f(x)")]]), ( First == @(none) -> true ; A == First ) ), Rows).
janus:py_iter(_:everything(_), [e, 2, [[1, 2], [a, -("f(x)")]], @(true)]).

% Goal stands for e(A, B), whose facts may cost Credit in look-ups.
deferred(Text, Credit, A-B, M:Goal) :-
    model(Text, M),
    forget_fetched,
    flag(asked, _, 0),
    defer_facts(M, e/2, 0, Credit),
    fact_goal(M, e(A, B), _, Goal).

:- begin_tests(fetching).

test(a_pattern_is_looked_up_once, Found-Asked == [f(x), f(x)]-1) :-
    deferred(":- input(e/2).", 1000, 2-B, Goal),
    findall(B, ( Goal ; Goal ), Found),
    get_flag(asked, Asked).
test(dear_look_ups_end_with_asserting, Found-Asked == [a, f(x), a, f(x)]-1) :-
    deferred(":- input(e/2).", 10, A-B, Goal),
    findall(B, ( Goal ; between(1, 2, A), Goal ), Found),
    get_flag(asked, Asked).
test(only_fetching_asserts_nothing, Asked == 2) :-
    deferred(":- input(e/2).", 10, A-_, Goal),
    only_fetching(forall(between(1, 2, A), Goal)),
    get_flag(asked, Asked).
test(a_lowered_limit_asserts_at_once, Found-Asked == [1, 2]-0) :-
    deferred(":- input(e/2). :- limit(inferences, 1000).", 1000, A-_, Goal),
    findall(A, Goal, Found),
    get_flag(asked, Asked).
test(pattern_cells, Cells == [a, 1.0, @(none), @(none)]) :-
    maplist(pattern_cell, [a, 1.0, _, f(_)], Cells).

:- end_tests(fetching).
