:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/discovery/known').

:- begin_tests(known).

test(path, Rows == [[1, rule, [sibling, [back, ahead], [child, child]]]]) :-
    known_rules(paths, "sibling(X, Y) :- child(Z, X), child(Z, Y).", Rows).
test(composition_in_either_order, Rows == [[2, rule, [a, [ahead, ahead], [b, c]]]]) :-
    known_rules(compositions, ":- dynamic a/2.\na(X, Y) :- c(Z, Y), b(X, Z).", Rows).
test(other_clauses, Rows == [[1, other, []], [1, other, []], [1, other, []]]) :-
    known_rules(compositions, "a(X, Y) :- b(Y, X). Anything. a(_, _) :- Body.", Rows).
test(discovered_file, Rows == [[1, rule, [a, [ahead, ahead], [b, 3]]]]) :-
    known_rules(compositions, "rule(a, [b, 3], 0.5, 2). helper(1). score <= 1.", Rows).
test(syntax_error, Terms == [unreadable(1, operator_expected), term(2, c, [])]) :-
    text_terms("a b.\nc.", Terms).

:- end_tests(known).
