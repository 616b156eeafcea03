:- module(pyneuro_known_paths, [known_paths/2]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module(library(prolog_code)).
:- use_module('../../pyneuro').
:- use_module('../language/source').

/** <module> Reading a user's rules over binary relations, as paths

The text is read, never run.
*/

%!  known_paths(+Text, -Rules) is det.
%   Rules has [Line, Head, Ways, Relations] for each rule whose body leads from the head's first argument
%   to its second, and [Line] for any other. Of a discovered file, only the rules of link/3 are taken.
known_paths(Text, Rules) :-
    setup_call_cleanup(open_string(Text, In), clauses(In, All), close(In)),
    (   include(discovered, All, Clauses), Clauses \== []
    ->  true
    ;   exclude(directive, All, Clauses)
    ),
    maplist(rule_row, Clauses, Rules).

clauses(In, Clauses) :-
    read_located(In, 'known rules', pyneuro, model, Term, place(_:Line, _)),
    (   Term == end_of_file
    ->  Clauses = []
    ;   Clauses = [Line-Term|Rest],
        clauses(In, Rest)
    ).

discovered(_-Term) :- subsumes_term((link(_, _, _) <= _), Term).

directive(_-Term) :- subsumes_term((:- _), Term).

rule_row(Line-Term, [Line, Head, Ways, Relations]) :-
    nonvar(Term),
    parts(Term, Head, X, Y, Atoms),
    atom(Head), var(X), var(Y),
    path(Atoms, [X], Y, Ways, Relations),
    !.
rule_row(Line-_, [Line]).

parts((Goal :- Body), Head, X, Y, Atoms) :-
    binary(Goal, Head, X, Y),
    comma_list(Body, Atoms).
parts((link(Head, X, Y) <= Body), Head, X, Y, Atoms) :-
    comma_list(Body, Items),
    exclude(scoring, Items, Atoms).

scoring(Item) :- subsumes_term(sigmoid(_), Item) ; subsumes_term(is_set(_), Item).

binary(Goal, Name, X, Y) :-
    compound(Goal),
    compound_name_arguments(Goal, Name, [X, Y]).

path([], [End,_|_], Y, [], []) :-
    End == Y.
path(Atoms, [X|Met], Y, [Way|Ways], [Relation|Relations]) :-
    select(Atom, Atoms, Rest),
    (   binary(Atom, Relation, From, To), Way = ahead
    ;   binary(Atom, Relation, To, From), Way = back
    ),
    From == X,
    var(To),
    \+ ( member(Seen, [X|Met]), Seen == To ),
    path(Rest, [To,X|Met], Y, Ways, Relations).
