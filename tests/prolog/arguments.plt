:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/display/arguments').

:- begin_tests(arguments).

test(cells, Cells == ['a,b', 1, 2.5, "f('X',[])", @(none)]) :-
    written_arguments("h('a,b',1,2.5,f('X',[]),_)", Cells).
test(operator, Cells == [a, b]) :-
    written_arguments("a-b", Cells).
test(no_arguments, Cells == []) :-
    written_arguments("h", Cells).
test(quasi_quotation_is_not_parsed, Cells == [@(none)]) :-
    written_arguments("h({|html||<b>|})", Cells).

:- end_tests(arguments).
