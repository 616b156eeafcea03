:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/grounding/steps').
:- use_module(support).

:- begin_tests(steps).

% The kinds of the steps of h/1's one rule, with those of each branch inside an `either`.
kinds(Text, Mode, Kinds) :-
    kinds(Text, Mode, planned, Kinds).

kinds(Text, Mode, Order, Kinds) :-
    string_concat(":- input(e/2). ", Text, Whole),
    model(Whole, M),
    bodies(M, rules, h/1, [Mode], Order, [[_, _, Steps, _]]),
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
test(a_directive_makes_a_helper_opaque, Kinds == [call(opaque)]) :-
    kinds(":- dynamic p/1. p(a). :- assertz(p(b)). h(X) <= p(X).", free, Kinds).
test(nested_alternatives_are_one_step, Kinds == [[[scan], [scan], [match]]]) :-
    kinds("p(X) :- e(X, _) ; e(_, X) ; X = a. h(X) <= p(X).", free, Kinds).
test(a_helper_that_only_leaves_variables_free_waits, Kinds == [scan, [[match], [scan]]]) :-
    kinds("p(X, X). p(X, Y) :- e(X, Y). h(X) <= p(X, Y), e(Y, _).", free, Kinds).
test(but_not_if_it_also_tests_them, Kinds == [stuck]) :-
    kinds("p(X, Y) :- X = Y, X \\== a. h(X) <= p(X, Y), e(Y, _).", free, Kinds).
test(a_recursion_through_a_neural_atom_is_unfolded, Kinds == [[[scan, ask]]]) :-
    kinds("p(X) :- e(X, Y), h(Y). h(X) <= p(X).", bound, Kinds).
test(conditions_first, Planned-First == [ask, scan]-[scan, ask]) :-
    Text = "g(X, Y) <= e(X, Y). h(X) <= g(X, Y), e(Y, _).",
    kinds(Text, bound, planned, Planned),
    kinds(Text, bound, conditions_first, First).
test(conditions_first_leaves_a_stuck_goal_in_its_branch, Kinds == [[[filter, stuck], [scan]]]) :-
    kinds("p(X) :- X > 1, !. p(X) :- e(X, _). h(X) <= p(X).", bound, conditions_first, Kinds).
test(limit_and_order_by_are_one_step, Kinds == [top]) :-
    kinds("h(X) <= limit(2, order_by([desc(Y)], (e(X, Y), Y > 1))).", bound, Kinds).
test(unless_the_solutions_cannot_be_counted, Kinds == [call(opaque)]) :-
    kinds("p(1). p(1). h(X) <= limit(2, order_by([desc(Y)], (e(X, Y), p(_)))).", bound, Kinds).
test(a_helper_with_a_limit_does_not_wait, Kinds == [call(opaque), scan]) :-
    kinds("p(X, X). p(_, Y) :- limit(1, order_by([asc(Y)], e(Y, _))). h(X) <= p(X, Y), e(X, Y).", free, Kinds).
test(a_count_or_sum_is_one_step, Kinds == [tally]) :-
    kinds("h(X) <= aggregate_all(r(count, sum(2 * Y)), e(X, Y), r(N, S)), N + S.", bound, Kinds).
test(but_a_list_is_left_to_prolog, Kinds == [call(opaque)]) :-
    kinds("h(X) <= aggregate_all(r(count, bag(Y)), e(X, Y), r(N, _)), N.", bound, Kinds).
test(and_so_is_a_count_of_what_repeats, Kinds == [call(opaque)]) :-
    kinds("p(1). p(1). h(X) <= aggregate_all(count, (e(X, _), p(_)), N), N.", bound, Kinds).
test(a_variable_that_nothing_reads_may_stay_free, Kinds == [[[match, match]]]) :-
    kinds("k(a, _). h(X) <= k(X, _).", free, Kinds).
test(facts, Rows == [[1, a], [2, b]]) :-
    model("p(1, a). p(2, b). p(1, a). p(X, X). h(X) <= p(X, _).", M),
    written_facts(M, p/2, Rows).

:- end_tests(steps).
