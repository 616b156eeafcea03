:- module(pyneuro_links, [argument_links/2]).
:- use_module('../store').
:- use_module(goals).

/** <module> Which arguments of a model's predicates hold the same kind of thing

For example, `late(F, Now) <= departure(F, Then), Then < Now.` links the first arguments
of late/2 and departure/2 by one variable, and their second ones by a comparison.
*/

%!  argument_links(+M, -Links) is det.
%   Links has a list of [Key, Position] for each variable of each clause. Positions count from 0.
%   The clauses of labels come first.
argument_links(M, Links) :-
    findall(Link, ( model_clause(M, Head, Body), clause_link(M, Head, Body, Link) ), Links).

model_clause(M, Head, Body) :-
    output(M, Key, _, _, _),
    computed(M, Key, clause(_, Head, Body, _), _).
model_clause(M, Head, Body) :-
    rule(M, _, _, rule(Head, Items, Slots, _, _), _),
    written_body(Items, Slots, Body).
model_clause(M, Head, Body) :-
    helper(M, _, clause(Head, Body, _), _),
    Body \== true.
model_clause(M, Head, Body) :-
    input(M, Key, _, _),
    computed(M, Key, clause(_, Head, Body, _), _).

clause_link(M, Head, Body, Link) :-
    translate_goal(M, Body, _, Calls),
    pairs_values(Calls, Goals),
    maplist(join_compared, Goals),
    include(is_own(M), [Head|Goals], Atoms),
    term_variables(Atoms, Variables),
    member(Variable, Variables),
    findall(Place, place_of(Variable, Atoms, Place), Link),
    Link = [_, _|_].

join_compared(Goal) :-
    (   compound(Goal),
        compound_name_arguments(Goal, Name, [Left, Right]),
        memberchk(Name, [=, ==, \=, \==, <, >, =<, >=, =:=, =\=]),
        var(Left), var(Right)
    ->  Left = Right
    ;   true
    ).

is_own(M, Atom) :-
    compound(Atom),
    key(Atom, Key),
    defined(M, Key).

place_of(Variable, Atoms, [Text, Position]) :-
    member(Atom, Atoms),
    arg(Number, Atom, Argument),
    Argument == Variable,
    Position is Number - 1,
    key(Atom, Key),
    key_text(Key, Text).
