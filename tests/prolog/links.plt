:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/language/links').
:- use_module(support).

:- begin_tests(links).

test(by_a_variable_and_by_a_comparison, Links == [[['h/2', 0], ['p/2', 0]], [['h/2', 1], ['p/2', 1]]]) :-
    model(":- input(p/2). h(X, Now) <= p(X, Then), Then < Now.", M),
    argument_links(M, Links).
test(not_by_arithmetic, Links == []) :-
    model(":- input(p/1). h(Y) <= p(X), Y is X + 1.", M),
    argument_links(M, Links).
test(labels_first, First == [['y/1', 0], ['l/2', 0]]) :-
    model(":- input(p/1). :- input(l/2). :- output(y/1, binary). y(X) <= p(X). L :: y(X) :- l(X, L).", M),
    argument_links(M, [First|_]).

:- end_tests(links).
