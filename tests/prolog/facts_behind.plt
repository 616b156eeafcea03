:- use_module(support).
:- use_module('../../prolog/pyneuro/explain/support', []).

:- begin_tests(facts_behind).

behind(Rules, Goal, Facts) :-
    string_concat(":- input(edge/2).\n", Rules, Text),
    model(Text, M),
    forall(member(A-B, [a-b, b-c, c-a]), assertz(M:'holds edge/2'(A, B))),
    pyneuro_support:facts_behind(M, Goal, Facts).

test(one_proof_of_several, Facts == [edge(a, b)]) :-
    behind("near(X) :- edge(X, _) ; edge(_, X).", near(a), Facts).
test(round_a_cycle, Facts == [edge(a, b), edge(b, c), edge(c, a)]) :-
    behind(":- table path/2.  path(X, Z) :- path(X, Y), path(Y, Z).  path(X, Y) :- edge(X, Y).", path(a, a), Facts).
test(absence_is_no_fact, Facts == []) :-
    behind("lone(X) :- \\+ edge(X, _).", lone(z), Facts).
test(without_a_proof_the_goal_stands, Facts == [near(z)]) :-
    behind("near(X) :- edge(X, _).", near(z), Facts).
test(reads_data) :-
    model(":- input(edge/2).  near(X) :- edge(X, _).  layer(1).", M),
    pyneuro_support:reads_data(M, near(_)),
    \+ pyneuro_support:reads_data(M, layer(_)).

:- end_tests(facts_behind).
