:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/path_rules').

edge(a, r, b).

rule(r, [s, inverse(t)], 0.5, 1, 2, 3).
rule(inverse(r), has(s), -1, 0, 0, 0).

faulty(r, s, 0.5, 1, 2, 3).

% What needs Python is tested from there, in tests/test_path_rules.py.
:- begin_tests(path_rules).

test(rules_as_rows, Rows == [[[r, 0], path, [[s, 0], [t, 1]], 0.5, 1, 2, 3], [[r, 1], has, [[s, 0]], -1, 0, 0, 0]]) :-
    pyneuro_path_rules:rule_rows(user:rule, Rows).
test(a_body_that_is_no_path, error(format(_, [rule(r, s, _, _, _, _)]))) :-
    end_evidence(edge, faulty, r, a, b, _).
test(no_candidates, error(type_error(positive_integer, 0))) :-
    likely_end(edge, rule, 0, r, a, _).
test(an_open_start, [forall(member(Goal, [likely_end(edge, rule, 3, r, _, b), end_evidence(edge, rule, _, a, b, _)])),
                     error(format(_, []))]) :-
    call(Goal).

:- end_tests(path_rules).
