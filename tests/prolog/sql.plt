:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/databases/sql').
:- use_module(support).

exported(Text, Field, Value) :-
    model(Text, M),
    clauses(M, Clauses),
    get_dict(Field, Clauses, Value).

:- begin_tests(sql).

test(rule, Head-Slots == [compound, h, X]-[compound, '[|]', X, [other, "[]"]]) :-
    X = [variable, 0, 'X'],
    exported("h(X) <= X, between(1, 2, X).", rules, [[Head, _, Slots]]).
test(helper, Clause == ['p/2', 1, [compound, p, 1.0, [other, "\"s\""]], true]) :-
    exported("p(1.0, \"s\").", helpers, [[Key, _|Parts]]),
    Clause = [Key|Parts].
test(changed_by_a_directive, Keys == ['p/1']) :-
    exported(":- dynamic p/1. p(a). q(a). :- assertz(p(b)).", opaque, Keys).
test(answers_are_distinct, Answers == [[compound, ;, [compound, =, a, a], [compound, =, a, a]]]) :-
    model("", M),
    Same = [compound, =, [variable, 0], a],
    answers(M, [compound, ;, Same, Same], Answers).
test(endless_answers, Answers == many) :-
    model("", M),
    answers(M, [compound, between, 1, inf, [variable, 0]], Answers).
test(written, Terms == [[compound, e, 'It\'s', -1]]) :-
    written(["e('It\\'s',-1)"], Terms).

:- end_tests(sql).
