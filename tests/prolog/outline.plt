:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/display/outline').
:- use_module(support).

:- begin_tests(outline).

test(conditions, Rules == [[['p/1', condition], ['q/1', absence]], [['h/1', condition]]]) :-
    model(":- input(p/1). :- input(q/1). h(X) <= p(X), \\+ q(X), X \\== a. g <= {h(_)}.", M),
    outline(M, Rules, _).
test(only_what_rules_reach, Ordinary == [['a/1', [['b/1', condition]]], ['b/1', []]]) :-
    model("a(X) :- b(X). b(1). unused(1). h(X) <= a(X).", M),
    outline(M, _, Ordinary).

:- end_tests(outline).
