:- module(pyneuro_atom_lists, [listed_atoms/5]).
:- use_module('../store').
:- use_module(['../language/facts', '../language/goals']).
:- use_module([budget, proof]).

/** <module> The atoms of a predicate as rows of cells, in a thread where a prover has a world's facts */

%!  listed_atoms(+M, +Which, +Name, +Given, -Rows) is det.
%   Which is `proved` or `labelled`. Given has a cell for each argument, or @(none) for an open one.
listed_atoms(M, Which, Name, Given, Rows) :-
    maplist(given_argument, Given, Arguments),
    Atom =.. [Name|Arguments],
    key(Atom, Key),
    within_limits(M, Key, findall(Arguments, ( listed(Which, M, Atom), ground(Atom) ), Found)),
    sort(Found, Sorted),
    maplist(maplist(to_cell), Sorted, Rows).

given_argument(Cell, Argument) :-
    ( Cell == @(none) -> true ; from_cell(Cell, Argument) ).

listed(proved, M, Atom) :-
    holds_goal(Atom, Holds),
    call(M:Holds).
listed(labelled, M, Atom) :-
    value_source(M, Atom, _).
