:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/language/checks').
:- use_module('../../prolog/pyneuro/language/several_labels').
:- use_module(support).

:- begin_tests(several_labels).

test(names, Task-Names == binary-[a, 2]) :-
    several_labels(labels([a, 2]), Task, Names).
test(count, Task-Names == regression-3) :-
    several_labels(regression(3), Task, Names).
test(not_names, [forall(member(Names, [0, [], [a, a], [1, '1'], [f(x)], a])), fail]) :-
    several_labels(labels(Names), _, _).

test(blank, Blank == [y/0-[missing, missing], y/0-missing]) :-
    model(":- output(y/0, labels(2)). :- output(z/0, binary). y <= 1. z <= 1.", M),
    findall(Key-Label,
            ( member(Key, [y/0, z/0]),
              member(Label, [[missing, missing], missing, [missing, 0], []]),
              is_blank_label(M, Key, Label)
            ),
            Blank).

test(only_the_entries_that_are_copied, Columns == [t/4-2]) :-
    model(":- input(t/4). :- output(y/1, labels(2)). :- output(z/1, regression). y(_) <= 1. z(_) <= 1.
           [A, L] :: y(I) :- t(I, A, B, _), L is sign(B).
           [C, C] :: z(I) :- t(I, _, _, C).", M),
    findall(Column, entry_column(M, Column), Columns).

:- end_tests(several_labels).
