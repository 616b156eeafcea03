:- module(pyneuro_steps, [bodies/5, written_facts/3]).
:- use_module('../errors').
:- use_module('../store').
:- use_module(encoding).
:- use_module(unfolding).

/** <module> The steps of a predicate's bodies as plain lists, for pyneuro/ir/steps.py */

%!  bodies(+M, +Kind, +KeyText, +Mode, -Bodies) is det.
%   Bodies has [Place, Head, Steps, Slots] for each of a predicate's `rules` or `clauses`.
%   Mode has `bound` or `free` for each argument.
bodies(M, Kind, KeyText, Mode, Bodies) :-
    text_key(KeyText, Key),
    findall(Body, body(Kind, M, Key, Mode, Body), Bodies).

body(rules, M, Key, Mode, Body) :-
    rule(M, _, Key, rule(Head, Items, Slots, _, Names), Where),
    maplist(slot_term, Slots, Terms, Columns),
    findall(Column, nth0(Column, Slots, _), Columns),
    given_arguments(Head, Mode, Given),
    rule_steps(M, Key, place(Where, Names), Items, Given, Head-Terms, Steps),
    exported_body(place(Where, Names), Head, Steps, Terms, Body).
body(clauses, M, Key, Mode, Body) :-
    defining_clause(M, Key, Value, Head, Goal, Place),
    given_arguments(Head, Mode, Given),
    clause_steps(M, Key, Place, Goal, Given, Head-Value, Steps),
    exported_body(Place, Head, Steps, [Value], Body).

slot_term(slot(_, Term, Column), Term, Column).

%!  written_facts(+M, +KeyText, -Rows) is det.
%   Rows has the arguments of each distinct ground fact of an ordinary predicate.
written_facts(M, KeyText, Rows) :-
    text_key(KeyText, Key),
    findall(Row, ( written_fact(M, Key, Fact), exported_arguments([]-[], Fact, Row) ), Found),
    list_to_set(Found, Rows).

text_key(Text, Name/Arity) :-
    sub_atom(Text, Before, 1, After, /),
    sub_atom(Text, _, After, 0, Digits),
    atom_number(Digits, Arity),
    \+ sub_atom(Digits, _, _, _, /),
    !,
    sub_atom(Text, 0, Before, _, Name).

exported_body(place(Where, Names), Head, Steps, Slots, [Place, Arguments, Exported, Terms]) :-
    term_variables(Head-Steps-Slots, Variables),
    where_text(Where, Place),
    exported_arguments(Variables-Names, Head, Arguments),
    exported_steps(Variables-Names, Steps, Exported),
    exported_terms(Variables-Names, Slots, Terms).

exported_steps(Naming, Steps, Exported) :-
    maplist(exported_step(Naming), Steps, Exported).

exported_step(Naming, Step, Exported) :-
    once(step_list(Step, Naming, Exported)).

step_list(scan(Atom, Use), Naming, [scan|Rest]) :-
    exported_atom(Naming, Atom, Use, Rest).
step_list(ask(Atom, Use), Naming, [ask|Rest]) :-
    exported_atom(Naming, Atom, Use, Rest).
step_list(filter(Test), Naming, [filter, Name, Arguments]) :-
    functor(Test, Name, _),
    exported_arguments(Naming, Test, Arguments).
step_list(compute(Result, Expression), Naming, [compute|Terms]) :-
    exported_terms(Naming, [Result, Expression], Terms).
step_list(match(Pattern, Known), Naming, [match|Terms]) :-
    exported_terms(Naming, [Pattern, Known], Terms).
step_list(negate(Steps), Naming, [negate, Exported]) :-
    exported_steps(Naming, Steps, Exported).
step_list(either(Branches, Binds), Naming, [either, Exported, Variables]) :-
    maplist(exported_branch(Naming), Branches, Exported),
    exported_terms(Naming, Binds, Variables).
step_list(call(Kind, Goal, Binds, Reads, Cause, Where), Naming, [call, Kind, Term, Variables, Keys, Cause, Place]) :-
    exported_terms(Naming, [Goal|Binds], [Term|Variables]),
    maplist(key_text, Reads, Keys),
    where_text(Where, Place).
step_list(stuck(Cause, Where), _, [stuck, Cause, Place]) :-
    where_text(Where, Place).

exported_branch(Naming, branch(Where, Steps), [Place, Exported]) :-
    where_text(Where, Place),
    exported_steps(Naming, Steps, Exported).

exported_atom(Naming, Atom, Use, [KeyText, Arguments, Slot]) :-
    key(Atom, Key),
    key_text(Key, KeyText),
    exported_arguments(Naming, Atom, Arguments),
    ( Use = value(Column) -> Slot = Column ; Slot = @(none) ).

exported_arguments(Naming, Term, Arguments) :-
    Term =.. [_|Written],
    exported_terms(Naming, Written, Arguments).

exported_terms(Variables-Names, Terms, Encoded) :-
    maplist(encoded(Variables, Names), Terms, Encoded).
