:- module(pyneuro_checks,
          [check_stratified/1, check_labels_unread/1, input_readers/2, label_columns/2, entry_column/2,
           read_column/4]).
:- use_module(['../errors', '../store']).
:- use_module([goals, several_labels]).

/** <module> Checks on the program as a whole */

%!  check_stratified(+M) is det.
%   No proved predicate depends on the absence of its own proofs.
check_stratified(M) :-
    forall(( calls(M, Caller, Callee, negative, Where),
             reaches(M, proofs, Callee, Caller),
             reaches(M, proofs, Caller, Proved),
             derived(M, Proved),
             reaches(M, proofs, Proved, Caller)
           ),
           refuse(model, Where, negation_cycle(Caller, Callee))).

%!  check_labels_unread(+M) is det.
%   No rule reads, by any route, a column from which labels are copied.
check_labels_unread(M) :-
    label_columns(M, Columns),
    forall(( Columns \== [], read_column(M, Columns, Key-Position, Where) ),
           refuse(model, Where, reads_labels(Key, Position))).

%!  input_readers(+M, -Readers) is det.
%   Readers has Key-Reader for each input. Reader is `rules` if a rule reads it by any route,
%   else `labels` if labels or splits do, else `nothing`.
input_readers(M, Readers) :-
    findall(Key, ( neural(M, Key), \+ memo(M, asked_through(_), Key) ), Neural),
    findall(Key, setting(M, splits, Key, _), Splits),
    called_from(M, [candidates|Neural], ByRules),
    called_from(M, [label|Splits], ByLabels),
    findall(Key-Reader,
            ( input(M, Key, _, _),
              (   ord_memberchk(Key, ByRules) -> Reader = rules
              ;   ord_memberchk(Key, ByLabels) -> Reader = labels
              ;   Reader = nothing
              )
            ),
            Readers).

% Keys is the ordered set of Callers and all that they call.
called_from(M, Callers, Keys) :-
    aggregate_all(set(Key), ( member(Caller, Callers), ( Key = Caller ; reaches(M, values, Caller, Key) ) ), Keys).

%!  label_columns(+M, -Columns) is det.
%   Columns has Key-Position for each argument from which a label is copied.
label_columns(M, Columns) :-
    aggregate_all(set(Column), ( output(M, Key, _, _, _), label_column(M, Key, Column) ), Columns).

%!  entry_column(+M, -Column) is nondet.
%   One of an output's several labels is copied from Column, which is Key-Position.
entry_column(M, Column) :-
    has_several_labels(M, Key),
    label_column(M, Key, Column).

label_column(M, Key, Column) :-
    ( has_several_labels(M, Key) -> Form = entries ; Form = whole ),
    computed(M, Key, clause(Label, _, Body, _), _),
    copied_from(M, Form, Label, Body, [], Column).

%!  read_column(+M, +Columns, -Column, -Where) is nondet.
%   The rule at Where reads Column, one of Columns.
read_column(M, Columns, Column, Where) :-
    rule(M, _, Key, rule(Head, Items, Slots, _, _), Where),
    \+ memo(M, asked_through(_), Key),
    written_body(Items, Slots, Goals),
    include(not_an_atom_slot, Slots, Used),
    reads(M, Goals, Head-Used, Columns, [], Column).

not_an_atom_slot(slot(Kind, _, _)) :-
    memberchk(Kind, [weight, number]).

copied_from(M, entries, Label, Body, Seen, Column) :-
    written_list(Label, Body, Entries),
    member(Entry, Entries),
    copied_from(M, whole, Entry, Body, Seen, Column).
copied_from(M, Form, Label, Body, Seen, Column) :-
    var(Label),
    translate_goal(M, Body, _, Calls),
    maplist(alias, Calls),
    var(Label),
    member(_-Atom, Calls),
    compound(Atom),
    arg(Position, Atom, Argument),
    Argument == Label,
    key(Atom, Key),
    once(( input(M, Key, _, _) ; helper(M, Key, _, _) )),
    \+ memberchk(Key-Position, Seen),
    (   Column = Key-Position
    ;   definition(M, Key, _, Head, Inner),
        arg(Position, Head, Passed),
        copied_from(M, Form, Passed, Inner, [Key-Position|Seen], Column)
    ).

% The label is a list, or the body says Label = List.
written_list(Label, Body, Entries) :-
    (   nonvar(Label)
    ->  Entries = Label
    ;   sub_term(Goal, Body),
        subsumes_term(_ = _, Goal),
        ( Goal = (Same = Entries) ; Goal = (Entries = Same) ),
        Same == Label
    ),
    is_list(Entries).

alias(_-Goal) :-
    (   Goal = (A = B), var(A), var(B) -> A = B ; true ).

definition(M, Key, [], Head, Body) :-
    helper(M, Key, clause(Head, Body, _), _),
    Body \== true.
definition(M, Key, Value, Head, Body) :-
    input(M, Key, _, _),
    computed(M, Key, clause(Value, Head, Body, _), _).

% An argument is read unless it is a variable that occurs nowhere else.
reads(M, Body, Used, Columns, Seen, Column) :-
    goal_call(M, Body, _, Atom, Key),
    findall(Position,
            ( compound(Atom),
              arg(Position, Atom, Argument),
              \+ ( var(Argument), occurrences_of_var(Argument, Used-Body, 1) )
            ),
            Positions),
    (   member(Position, Positions),
        memberchk(Key-Position, Columns)
    ->  Column = Key-Position
    ;   \+ memberchk(Key-Positions, Seen),
        definition(M, Key, Value, Head, Inner),
        maplist(argument_at(Head), Positions, Passed),
        reads(M, Inner, Value-Passed, Columns, [Key-Positions|Seen], Column)
    ).
