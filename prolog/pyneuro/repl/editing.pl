:- module(pyneuro_repl_editing,
          [ current_fact/1, current_fact/2, add_fact/1, add_fact/2, remove_fact/1, remove_fact/2,
            reset_facts/0, load_data/1 ]).
:- use_module(['../../pyneuro', '../errors', '../messages', '../store']).
:- use_module('../grounding/fetching').
:- use_module('../language/facts').
:- use_module([dates, python, scope]).

/** <module> Listing and changing facts at the prompt

A Fact is written as in a data file: `Atom`, or `Value :: Atom`.
*/

%!  current_fact(+Fact) is nondet.
%!  current_fact(+Fact, ?Example) is nondet.
%   Fact is among the facts and labels, in the world Example; `none` if it is common to all.
current_fact(Fact) :-
    current_fact(Fact, _).

current_fact(Fact, Example) :-
    stored_fact(Fact, Example, _, _).

stored_fact(Fact, Example, Cells, World) :-
    fact_parts(Fact, M, Value, Atom),
    Atom =.. [Name|Arguments],
    maplist(pattern_cell, Arguments, Pattern),
    ask(facts(Name, Pattern), Found),
    list_to_set(Found, Distinct),
    member([Cells, Cell, World], Distinct),
    maplist(cell_term, Cells, Arguments),
    ( Cell == @(none) -> Value = 1 ; cell_term(Cell, Value) ),
    world_id(M, World, Example).

cell_term(Cell, Term) :-
    ( is_list(Cell) -> maplist(cell_term, Cell, Read) ; from_cell(Cell, Read) ),
    Term = Read.

fact_parts(Fact, M, Value, Atom) :-
    expect(acyclic, Fact),
    ( nonvar(Fact), Fact = (Value :: Typed) -> true ; Typed = Fact ),
    expect(callable, Typed),
    model_module(M),
    with_seconds(M, Typed, Atom),
    key(Atom, Key),
    (   ( input(M, Key, _, _) ; output(M, Key, _, _, _) )
    ->  true
    ;   helper(M, Key, _, Where)
    ->  refuse_goal('~q is ordinary Prolog, at ~w. To change its facts here, declare it with input(~q) \c
                     and reload_model', [Key, Where, Key])
    ;   refuse_goal('~q has no facts: it is neither an input nor an output of the model', [Key])
    ).

%!  add_fact(+Fact) is det.
%!  add_fact(+Fact, +Example) is det.
%   Add Fact to all worlds, or to one, which may be new. It replaces the same atom with another value.
add_fact(Fact) :-
    add_to_world(Fact, "").

add_fact(Fact, Example) :-
    expect(ground, Example),
    world_name(Example, World),
    add_to_world(Fact, World).

add_to_world(Typed, World) :-
    fact_parts(Typed, _, Given, Atom),
    ( Typed = (_ :: _) -> Fact = (Given :: Atom) ; Fact = Atom ),
    catch(fact_row(Fact, place(add_fact:1, []), World, Name/_-[_, _, Value|Cells]),
          error(pyneuro(Kind, _, Cause), _),
          ( message_text(error(pyneuro(Kind, nowhere, Cause), _), Text), refuse_goal('~w', [Text]) )),
    changing_facts(ask(add_fact(Name, Cells, Value, World), _)).

%!  remove_fact(+Fact) is det.
%!  remove_fact(+Fact, ?Example) is det.
%   Remove all that current_fact/1,2 finds. It is an error if that is nothing.
remove_fact(Fact) :-
    remove_fact(Fact, _).

remove_fact(Fact, Example) :-
    fact_parts(Fact, M, _, Atom),
    findall([Cells, World], stored_fact(Fact, Example, Cells, World), Found),
    (   Found == []
    ->  nothing_to_remove(M, Fact, Atom, Example)
    ;   functor(Atom, Name, _),
        changing_facts(ask(remove_facts(Name, Found), _))
    ).

nothing_to_remove(M, Fact, Atom, Example) :-
    shown(Fact, [], Text),
    key(Atom, Key),
    (   current_fact(Fact, Other)
    ->  (   Other == none
        ->  refuse_goal('~w is common to all worlds, so it cannot be removed from ~q alone', [Text, Example])
        ;   refuse_goal('~w is not a fact of ~q, but of ~q', [Text, Example, Other])
        )
    ;   computed(M, Key, _, Where)
    ->  refuse_goal('there is no fact ~w. What the clause at ~w computes cannot be removed', [Text, Where])
    ;   refuse_goal('there is no fact ~w', [Text])
    ).

%!  reset_facts is det.
%   Undo every add_fact/1,2 and remove_fact/1,2.
reset_facts :-
    changing_facts(ask(reset_facts, _)).

%!  load_data(+Data) is det.
%   Add the facts of a file, folder or database URL, or of a list of them. One that is loaded is read again.
load_data(Data) :-
    ( is_list(Data) -> Paths = Data ; Paths = [Data] ),
    maplist(path_text, Paths, Texts),
    changing_facts(ask(load_data(Texts), _)).
