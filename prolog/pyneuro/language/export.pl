:- module(pyneuro_export, [program/3]).
:- use_module(['../errors', '../store', '../variables']).
:- use_module([checks, choices, definitions, facts, limits, modules, output_rows, rankings, several_labels, tables]).

/** <module> A model as lists and dicts, for pyneuro/language/build.py */

%!  program(+M, +Entries, -Program) is det.
%   The fingerprint changes with the model's terms, not with its layout or comments. So does the context,
%   which covers the rest: the directives that ran while it was read, and the user's modules.
program(M, Entries, _{ inputs: Inputs, outputs: Outputs, weights: Weights, predicates: Predicates,
                       rules: Rules, activation: Activation, splits: Splits, fingerprint: Fingerprint,
                       sources: Sources, label_columns: Copied, entry_columns: EntryColumns,
                       read_columns: Read, networks: Networks,
                       context: Context, unused: Unused, definitions: Definitions,
                       fact_predicates: FactPredicates, circuit_limit: Nodes, best_proofs: Proofs }) :-
    findall([Name, Shape, Place], ( setting(M, network(Name), _-Shape, Where), where_text(Where, Place) ), Networks),
    findall(Source, exported_source(M, Source), Sources),
    exported_columns(M, Copied, Read),
    findall([Text, Position], ( entry_column(M, Key-Position), key_text(Key, Text) ), EntryColumns),
    input_readers(M, Readers),
    findall(Input, exported_input(M, Readers, Input), Inputs),
    findall(Text, ( setting(M, unused(What), _, _), ( atom(What) -> Text = What ; key_text(What, Text) ) ), Unused),
    findall(Output, exported_output(M, Output), Outputs),
    findall(Weight, exported_weight(M, Weight), Weights),
    findall(Predicate, exported_predicate(M, Predicate), Predicates),
    findall(Rule, exported_rule(M, Rule), Rules),
    findall(Facts, exported_fact_predicate(M, Facts), FactPredicates),
    limit(M, circuit, 0, Nodes),
    ( setting(M, best_proofs, Proofs, _) -> true ; Proofs = @(none) ),
    placed_setting(M, activation, Activation),
    ( setting(M, splits, _, _) -> Splits = @(true) ; Splits = @(false) ),
    findall(Entry, ( member(Entry-_, Entries), Entry \= ran(_) ), Terms),
    variant_sha1(Terms, Fingerprint),
    findall(Goal, member(ran(Goal)-_, Entries), Ran),
    context_digest(M, Ran, Context),
    definitions(M, Entries, Definitions).

% Two inputs may take one column of a table, and only the table can tell.
exported_columns(M, Copied, Read) :-
    label_columns(M, Labels),
    findall([Text, Position], ( member(Key-Position, Labels), key_text(Key, Text) ), Copied),
    findall([Text, Position, Place],
            ( Labels \== [], input(M, Key, _, _), Key = _/Arity, between(1, Arity, Position),
              once(read_column(M, [Key-Position], _, Where)),
              key_text(Key, Text),
              where_text(Where, Place)
            ),
            Read).

placed_setting(M, Name, Placed) :-
    (   setting(M, Name, Value, Where)
    ->  where_text(Where, Place),
        Placed = [Value, Place]
    ;   Placed = @(none)
    ).

exported_input(M, Readers, _{key: Text, shape: Shape, computed: Computed, statistics: Statistics, where: Place,
                             optional: Optional, reader: Reader}) :-
    input(M, Key, Declared, Where),
    memberchk(Key-Reader, Readers),
    ( setting(M, optional(Key), _, _) -> Optional = @(true) ; Optional = @(false) ),
    key_text(Key, Text),
    ( Declared == none -> Shape = @(none) ; Shape = Declared ),
    findall([Name, Index],
            ( setting(M, standardize(Key), _, _),
              member(Weight, [mean_of(Key), scale_of(Key)]),
              exported_expression(M, weight(Weight), [weight, Name, Index])
            ),
            Statistics),
    ( derived(M, Key) -> Computed = @(true) ; Computed = @(false) ),
    where_text(Where, Place).

exported_fact_predicate(M, [Text, Place, Count, Called]) :-
    distinct(Key, helper(M, Key, _, Where)),
    \+ ( helper(M, Key, clause(_, Body, _), _), Body \== true, \+ is_choice_goal(Body) ),
    aggregate_all(count, helper(M, Key, _, _), Count),
    (   ( calls(M, Caller, Key, _, _), Caller \== 'direct probability'/1 ; setting(M, splits, Key, _) )
    ->  Called = @(true)
    ;   Called = @(false)
    ),
    key_text(Key, Text),
    where_text(Where, Place).

exported_output(M, _{key: Text, task: Task, classes: Classes, names: Labels, unproved: Unproved, rows: Rows,
                     ranking: Ranking, where: Place}) :-
    output(M, Key, Declared, Options, Where),
    key_text(Key, Text),
    (   Declared = classes(Names)
    ->  Task = classes,
        maplist(to_cell, Names, Classes),
        Labels = []
    ;   Classes = [],
        ( several_labels(Declared, Task, Labels) -> true ; functor(Declared, Task, _), Labels = [] )
    ),
    ( memberchk(unproved(Score), Options) -> value_cell(Score, Unproved) ; Unproved = @(none) ),
    exported_rows(M, Key, Options, Where, Rows),
    exported_ranking(Declared, Options, Ranking),
    where_text(Where, Place).

exported_weight(M, _{name: Text, shape: Shape, family: Family, trainable: Trainable, init: Init, where: Place}) :-
    weight(M, _, Name, Shape, Options, Where),
    term_text(Name, Text),
    ( ground(Name) -> Family = @(false) ; Family = @(true) ),
    ( memberchk(fixed, Options) -> Trainable = @(false) ; Trainable = @(true) ),
    ( memberchk(init(Given), Options) -> true ; Given = glorot ),
    (   callable(Given), \+ is_list(Given)
    ->  Given =.. [Scheme|Arguments],
        value_cell(Arguments, Cells),
        Init = _{scheme: Scheme, arguments: Cells}
    ;   value_cell(Given, Init)
    ),
    where_text(Where, Place).

exported_predicate(M, _{key: Text, activation: Activation, combine: Combine, hidden: Hidden,
                        fixpoint: Fixpoint, role: Role}) :-
    neural(M, Key),
    key_text(Key, Text),
    placed_setting(M, activation(Key), Activation),
    placed_setting(M, fixpoint(Key), Fixpoint),
    ( setting(M, combine(Key), Combine, _) -> true ; Combine = sum ),
    ( memo(M, role(Key), Role) -> true ; Role = '' ),
    ( memo(M, hidden(Key), _) -> Hidden = @(true) ; Hidden = @(false) ).

exported_rule(M, _{head: KeyText, where: Place, text: Text, slots: Exported, values: Expressions}) :-
    rule(M, Index, Key, rule(Head, _, Slots, Values, Names), Where),
    memo(M, rule_text(Index), Text),
    key_text(Key, KeyText),
    where_text(Where, Place),
    foldl(exported_slot(M, Head, Names), Slots, Exported, 0, _),
    maplist(exported_expression(M), Values, Expressions).

% Binds the slot's Id to its column, which is how expressions then name it.
exported_slot(M, Head, Names, slot(Kind, Term, Column),
              _{kind: Kind, key: KeyText, text: Text, per_head: PerHead, weights: Weights}, Column, Next) :-
    Next is Column + 1,
    ( Kind == number -> KeyText = '' ; key(Term, Key), key_text(Key, KeyText) ),
    shown(Term, Names, Text),
    ( all_in(Term, Head) -> PerHead = @(true) ; PerHead = @(false) ),
    findall(Index, ( Kind == weight, weight(M, Index, Term, _, _, _) ), Weights).

exported_expression(_, number(Number), [number, Number]).
exported_expression(_, text(Text), [text, Text]).
exported_expression(_, slot(Column), [slot, Column]).
exported_expression(M, weight(Name), [weight, Text, Index]) :-
    term_text(Name, Text),
    member_declaration(M, Name, Index).
exported_expression(M, apply(Function, Arguments), Call) :-
    maplist(exported_expression(M), Arguments, Operands),
    ( Function = network(Name, Shape) -> Call = [network, Name, Shape, Operands] ; Call = [apply, Function, Operands] ).
exported_expression(M, aggregate(Kind, Inner), [aggregate, Kind, Expression]) :-
    exported_expression(M, Inner, Expression).
exported_expression(M, attend(Inner), [attend, Expression]) :-
    exported_expression(M, Inner, Expression).
