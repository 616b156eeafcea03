:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/language/counting').
:- use_module('../../prolog/pyneuro/language/checks').
:- use_module('../../prolog/pyneuro/language/singletons').
:- use_module(support).

:- begin_tests(counting).

test(a_sum_through_a_helper, Kind-Group-Arguments-Constants == sum-[0]-[[0], [1], []]-[[2, paid]]) :-
    model(":- input(buy/3).  paid(C, A) :- buy(C, A, paid).  h(C) <= sum(A), paid(C, A).", M),
    counted_uses(M, ['buy/3'], [['buy/3', "model.pl:1", Kind, Group, Arguments, Constants, _]]).
test(a_recursion_is_followed_once, Kinds == [sum]) :-
    model(":- input(e/2).  :- table p/2.  p(X, Y) :- e(X, Y).  p(X, Y) :- p(Y, X).\n\c
           h(X) <= sum(1), p(X, _).", M),
    counted_uses(M, ['e/2'], Uses),
    setof(Kind, Use^( member(Use, Uses), nth0(2, Use, Kind) ), Kinds).
test(a_maximum_counts_nothing, Uses == []) :-
    model(":- input(buy/2).  h(C) <= max(A), buy(C, A).", M),
    counted_uses(M, ['buy/2'], Uses).

:- end_tests(counting).

:- begin_tests(checks).

test(input_readers, Readers == [a/1-rules, b/2-labels, c/1-nothing]) :-
    model(":- input(a/1).  :- input(b/2).  :- input(c/1, []).  :- output(y/1, binary).\n\c
           p(X) :- a(X).  y(X) <= p(X).  L :: y(X) :- b(X, L), a(X).", M),
    input_readers(M, Readers).
test(singleton_warnings, Texts == ["model.pl:2: Singleton variables: [Y]"]) :-
    model("p(_X).\nq(X, Y) :- p(X).", M),
    singleton_warnings(M, Texts).

:- end_tests(checks).
