:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/grounding/steps').
:- use_module(support).

:- begin_tests(steps).

% The kinds of the steps of h/1's one rule, with those of each branch inside an `either`.
kinds(Text, Mode, Kinds) :-
    string_concat(":- input(e/2). ", Text, Whole),
    model(Whole, M),
    bodies(M, rules, 'h/1', [Mode], [[_, _, Steps, _]]),
    maplist(kind, Steps, Kinds).

kind([either, Branches, _], Kinds) :- !, findall(Own, ( member([_, Steps], Branches), maplist(kind, Steps, Own) ), Kinds).
kind([call, Kind|_], call(Kind)) :- !.
kind([Kind|_], Kind).

test(a_test_waits_for_its_variables, Kinds == [scan, filter]) :-
    kinds("h(X) <= Y > 1, e(X, Y).", bound, Kinds).
test(a_helper_is_unfolded_in_the_mode_of_its_call, Kinds == [[[compute]], scan]) :-
    kinds("next(A, B) :- B is A + 1. h(X) <= next(X, Y), e(Y, _).", bound, Kinds).
test(and_is_stuck_in_another, Kinds == [stuck]) :-
    kinds("next(A, B) :- B is A + 1. h(X) <= next(X, Y), e(Y, _).", free, Kinds).
test(a_clause_that_cannot_match_is_dropped, Kinds == [[[scan]]]) :-
    kinds("p(a, X) :- e(X, _). p(b, X) :- e(_, X). h(X) <= p(a, X).", free, Kinds).
test(a_helper_that_depends_on_its_order_is_not_reordered, Kinds == [stuck]) :-
    kinds("p(X) :- \\+ e(X, X), e(X, _). h(X) <= p(X).", free, Kinds).
test(recursion_and_cuts_are_calls, Kinds == [call(opaque), call(recursive)]) :-
    kinds("f(X) :- e(X, _), !. r(X) :- e(X, Y), r(Y). h(X) <= f(X), r(X).", bound, Kinds).
test(facts, Rows == [[1, a], [2, b]]) :-
    model("p(1, a). p(2, b). p(1, a). p(X, X). h(X) <= p(X, _).", M),
    written_facts(M, 'p/2', Rows).

:- end_tests(steps).
