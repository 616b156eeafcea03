:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/language/problems').
:- use_module(support).

:- dynamic ran/0.

notes(Text, Notes) :-
    read_problem('p.pl', Text, background, _, _, Notes).

:- begin_tests(problems).

test(a_mode, Notes == [[mode, 1, modeb, atm, [[+, "drug"], [-, "id"], [#, "element"], [=, 7]]]]) :-
    notes(":- modeb(*, atm(+drug, -id, #element, 7)).", Notes).
test(a_clause_and_what_it_calls, Line-Name/Arity-Called == 2-p/1-[',', q, r]) :-
    notes("q(a).\np(X) :- q(X), r(X).", [[clause, Line, Name, Arity, _, Called]]).
test(files_are_only_named, Notes == [[load, 1, "one"], [load, 1, "two.pl"], [determination, 1, p, q]]) :-
    notes(":- [one, 'two.pl'], set(i, 2), determination(p/1, q/2).", Notes).
test(a_directive_is_not_run, Kind == skipped) :-
    notes(":- assertz(user:ran).", [[Kind|_]]),
    \+ user:ran.
test(an_operator_ends_with_the_file, fail) :-
    notes(":- op(700, xfx, likes). ann likes bob.", []),
    current_op(_, _, likes).
test(examples_are_labels, Popper == Aleph) :-
    read_problem('p.pl', "pos(p(a)).", examples, Popper, _, _),
    read_problem('p.pl', "p(a).", positive, Aleph, _, _),
    read_problem('p.pl', "p(a).", background, Facts, _, _),
    Facts \== Aleph.
test(not_a_clause) :-
    raises(notes("p(a).\n7.", _), 2-not_a_clause(_)).

:- end_tests(problems).
