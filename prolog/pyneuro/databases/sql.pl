:- module(pyneuro_sql, [clauses/2, answers/3, written/2]).
:- use_module('../errors').
:- use_module('../language/facts').
:- use_module('../store').

/** <module> A model's logic as plain lists, for pyneuro/sql

A term crosses the bridge as itself if it is an atom or a number, and else as
[variable, Number, Name], [compound, Name|Arguments] or [other, Text].
Variables are numbered from 0 in each clause.
*/

%!  clauses(+M, -Clauses) is det.
%   The rules are in the order of their indices, as in program/3.
clauses(M, _{rules: Rules, helpers: Helpers, computed: Computed, opaque: Opaque, tabled: Tabled}) :-
    findall(Rule, rule_lists(M, Rule), Rules),
    findall(Clause,
            ( helper(M, Key, clause(Head, Body, Names), Where), clause_lists(Key, 1, Head, Body, Names, Where, Clause) ),
            Helpers),
    findall(Clause,
            ( computed(M, Key, clause(Value, Head, Body, Names), Where),
              clause_lists(Key, Value, Head, Body, Names, Where, Clause)
            ),
            Computed),
    findall(Text, ( distinct(Key, helper(M, Key, _, _)), \+ as_written(M, Key), key_text(Key, Text) ), Opaque),
    findall(Text, ( tabled(M, Key), key_text(Key, Text) ), Tabled).

rule_lists(M, [Head, Items, Slots]) :-
    rule(M, _, _, rule(Head0, Items0, Slots0, _, Names), _),
    maplist(item, Items0, Items1),
    maplist(arg(2), Slots0, Slots1),
    encoded_all([Head0, Items1, Slots1], Names, [Head, Items, Slots]).

item(atom(Atom, _), item(Atom, Shared)) :-
    term_variables(Atom, Shared).
item(goal(Goal, Shared), item(Goal, Shared)).

clause_lists(Key, Value, Head, Body, Names, Where, [KeyText, Place|Encoded]) :-
    key_text(Key, KeyText),
    where_text(Where, Place),
    encoded_all([Value, Head, Body], Names, Encoded).

% The clauses in the store are the whole definition: no directive added one, or moded its table.
as_written(M, Name/Arity) :-
    functor(Head, Name, Arity),
    aggregate_all(count, helper(M, Name/Arity, _, _), Count),
    predicate_property(M:Head, number_of_clauses(Count)),
    ( predicate_property(M:Head, tabled) -> tabled(M, Name/Arity) ; true ).

%!  answers(+M, +Goal, -Answers) is det.
%   Answers are the distinct instances of Goal that hold, or `many` if it has over 10,000.
answers(M, Encoded, Answers) :-
    decoded(_, Encoded, Goal),
    call_with_inference_limit(findall(Goal, limit(10001, M:Goal), Found), 10_000_000, Result),
    (   Result \== inference_limit_exceeded, length(Found, Count), Count =< 10000
    ->  list_to_set(Found, Distinct),
        maplist(encoded_alone, Distinct, Answers)
    ;   Answers = many
    ).

%!  written(+Texts, -Terms) is det.
%   Terms are what term_text/2 printed as Texts.
written(Texts, Terms) :-
    maplist(parsed, Texts, Terms).

parsed(Text, Encoded) :-
    term_string(Term, Text, [module(pyneuro)]),
    encoded_alone(Term, Encoded).

encoded_alone(Term, Encoded) :-
    encoded_all([Term], [], [Encoded]).

encoded_all(Terms, Names, Encoded) :-
    term_variables(Terms, Variables),
    maplist(encoded(Variables, Names), Terms, Encoded).

encoded(Variables, Names, Term, Encoded) :-
    (   var(Term)
    ->  once(( nth0(Number, Variables, Same), Same == Term )),
        (   member(Name=Named, Names), Named == Term -> true ; Name = '_' ),
        Encoded = [variable, Number, Name]
    ;   compound(Term)
    ->  compound_name_arguments(Term, Name, Arguments),
        maplist(encoded(Variables, Names), Arguments, Parts),
        Encoded = [compound, Name|Parts]
    ;   to_cell(Term, Cell),
        ( Cell = -(Text) -> Encoded = [other, Text] ; Encoded = Cell )
    ).

% Variables is an open list of Number-Variable.
decoded(Variables, Encoded, Term) :-
    (   Encoded = [variable, Number|_]
    ->  memberchk(Number-Term, Variables)
    ;   Encoded = [compound, Name|Parts]
    ->  maplist(decoded(Variables), Parts, Arguments),
        compound_name_arguments(Term, Name, Arguments)
    ;   Encoded = [other, Text]
    ->  from_cell(-(Text), Term)
    ;   Term = Encoded
    ).
