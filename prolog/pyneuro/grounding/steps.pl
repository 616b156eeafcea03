:- module(pyneuro_steps, [bodies/6, written_facts/3]).
:- use_module(['../errors', '../store']).
:- use_module([encoding, unfolding, written]).

/** <module> The steps of a predicate's bodies as plain lists, for pyneuro/ir/steps.py */

%!  bodies(+M, +Kind, +Key, +Mode, +Order, -Bodies) is det.
%   Bodies has [Place, Head, Steps, Slots] for each of a predicate's `rules` or `clauses`.
%   Mode has `bound` or `free` for each argument. Order is `planned` or `conditions_first`.
bodies(M, Kind, Key, Mode, Order, Bodies) :-
    findall(Body, ( unfolded_body(M, Kind, Key, Mode, Order, Unfolded), exported_body(Unfolded, Body) ), Bodies).

%!  written_facts(+M, +Key, -Rows) is det.
%   Rows has the arguments of each distinct ground fact of an ordinary predicate.
written_facts(M, Key, Rows) :-
    findall(Row, ( written_fact(M, Key, Fact), exported_arguments([]-[], Fact, Row) ), Found),
    list_to_set(Found, Rows).

exported_body(body(place(Where, Names), Head, Steps, Slots), [Place, Arguments, Exported, Terms]) :-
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
step_list(top(Count, Keys, Steps, Call), Naming, [top, Limit, Directions, Variables, Exported, Whole]) :-
    pairs_keys_values(Keys, Directions, Sorted),
    exported_terms(Naming, [Count|Sorted], [Limit|Variables]),
    exported_steps(Naming, [Call|Steps], [Whole|Exported]).
step_list(tally(Folds, Steps, Call), Naming, [tally, Listed, Exported, Whole]) :-
    maplist(exported_fold(Naming), Folds, Listed),
    exported_steps(Naming, [Call|Steps], [Whole|Exported]).
step_list(early(Step), Naming, Exported) :-
    step_list(Step, Naming, Exported).
step_list(stuck(_, Cause, Where), _, [stuck, Cause, Place]) :-
    where_text(Where, Place).

exported_fold(Naming, fold(Name, Expression, Result), [Name|Terms]) :-
    exported_terms(Naming, [Expression, Result], Terms).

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
