:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/databases/sql').
:- use_module(support).

:- begin_tests(sql).

test(answers_are_distinct, Answers == [[compound, ;, [compound, =, a, a], [compound, =, a, a]]]) :-
    model("", M),
    Same = [compound, =, [variable, 0], a],
    answers(M, [compound, ;, Same, Same], Answers).
test(endless_answers, Answers == many) :-
    model("", M),
    answers(M, [compound, between, 1, 1_000_000_000_000, [variable, 0]], Answers).
test(a_library_goal_needs_its_constants, Answers == unbound) :-
    model("", M),
    answers(M, [compound, atom_length, [variable, 0], 1], Answers).
test(tabled, Answers == [@(true), @(false)]) :-
    model(":- table p/1. p(a). q(a).", M),
    maplist(is_tabled(M), ['p/1', 'q/1'], Answers).
test(written, Terms == [[compound, e, 'It\'s', -1]]) :-
    written(["e('It\\'s',-1)"], Terms).

:- end_tests(sql).
