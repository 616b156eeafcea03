:- module(pyneuro_output_rows, [row_options/1, check_row_options/4, add_row_rules/1, exported_rows/5]).
:- use_module(['../errors', '../store']).
:- use_module([goals, rules, tables]).

/** <module> The options of `output` that say what its predictions are about

    :- output(churn/2, binary, [columns([household_id:integer, t:date]), time(t),
                                entities(household(household_id, _)), default_time(tomorrow/1)]).
*/

%!  row_options(-Options) is det.
row_options([columns(_), time(_), entities(_), default_time(_)]).

%!  check_row_options(+M, +Key, +Options, +Where) is det.
%   Once every predicate is known: the options name the output's columns and the model's predicates.
check_row_options(M, Key, Options, Where) :-
    column_names(Key, Options, Where, Names),
    forall(member(time(Time), Options), check_column(Time, Names, Where)),
    forall(member(entities(Goal), Options), check_entities(M, Goal, Names, Where)),
    forall(member(default_time(Named), Options), check_default_time(M, Named, Options, Where)).

column_names(_/Arity, Options, Where, Names) :-
    (   \+ memberchk(columns(_), Options)
    ->  Names = any  % the data will tell
    ;   columns(Options, Where, Columns),
        length(Columns, Arity),
        maplist(column_name, Columns, Names),
        is_set(Names)
    ->  true
    ;   memberchk(columns(Written), Options),
        refuse(model, Where, bad_declaration(columns(Written), "columns([Name:Type, ...]), one for each argument"))
    ).

columns(Options, Where, Columns) :-
    option(columns(Written), Options, []),
    maplist(table_column(Where), Written, Columns).

column_name([Name, _Type], Name).

check_column(Name, Names, Where) :-
    (   ( Names == any -> atom(Name) ; memberchk(Name, Names) )
    ->  true
    ;   refuse(model, Where, not_an_output_column(Name, Names))
    ).

check_entities(M, Goal, Names, Where) :-
    (   compound(Goal), Goal \= _/_
    ->  key(Goal, Key),
        check_defined(M, Key, Where),
        forall(( arg(_, Goal, Name), nonvar(Name) ), check_column(Name, Names, Where))
    ;   refuse(model, Where, bad_declaration(entities(Goal), "entities(Predicate(Column, ...))"))
    ).

check_default_time(M, Named, Options, Where) :-
    (   Named = _/1, memberchk(time(_), Options)
    ->  check_defined(M, Named, Where)
    ;   refuse(model, Where, bad_declaration(default_time(Named), "default_time(Name/1), beside time(Column)"))
    ).

check_defined(M, Key, Where) :-
    ( defined(M, Key) -> true ; refuse(model, Where, not_defined(Key)) ).

%!  add_row_rules(+M) is det.
%   The entities and the default time get hidden rules, so that either prover can list them.
add_row_rules(M) :-
    forall(( output(M, Key, _, Options, Where), row_rule(Key, Options, _, Head, Goal) ),
           ( key(Head, Hidden),
             assertz(neural(M, Hidden)),
             assertz(memo(M, hidden(Hidden), Key)),
             add_rule(M, Head, {Goal}, place(Where, []))
           )).

% Head has a variable for each column that the option names.
row_rule(Key, Options, entities(Names), Head, Goal) :-
    memberchk(entities(Written), Options),
    Written =.. [Name|Arguments],
    include(atom, Arguments, Named),
    list_to_set(Named, Names),
    pairs_keys_values(Pairs, Names, Variables),
    maplist(column_variable(Pairs), Arguments, Passed),
    Goal =.. [Name|Passed],
    hidden_head('entities of ', Key, Variables, Head).
row_rule(Key, Options, default_time, Head, Goal) :-
    memberchk(default_time(Name/1), Options),
    Goal =.. [Name, Time],
    hidden_head('default time of ', Key, [Time], Head).

column_variable(Pairs, Argument, Variable) :-
    ( var(Argument) -> Variable = Argument ; memberchk(Argument-Variable, Pairs) ).

hidden_head(Prefix, Key, Arguments, Head) :-
    key_text(Key, Text),
    atom_concat(Prefix, Text, Name),
    Head =.. [Name|Arguments].

%!  exported_rows(+M, +Key, +Options, +Where, -Rows) is det.
%   Rows has the fields of Python's OutputRows.
exported_rows(M, Key, Options, Where,
              _{ columns: Columns, time: Time, entities: Entities, entity_columns: Names, default_time: Default,
                 label_input: Input, label_positions: Positions }) :-
    columns(Options, Where, Columns),
    option(time(Time), Options, @(none)),
    ( hidden_key(Key, Options, entities(Names), Entities) -> true ; Entities = @(none), Names = [] ),
    ( hidden_key(Key, Options, default_time, Default) -> true ; Default = @(none) ),
    ( label_input(M, Key, Input, Positions) -> true ; Input = @(none), Positions = [] ).

hidden_key(Key, Options, Role, Text) :-
    row_rule(Key, Options, Role, Head, _),
    key(Head, Hidden),
    key_text(Hidden, Text).

% The input that gives a label's clause all the arguments of its head, and the cell that the label is made of.
label_input(M, Key, Text, Positions) :-
    computed(M, Key, clause(Label, Head, Body, _), _),
    goal_call(M, Body, positive, Atom, Input),
    input(M, Input, _, _),
    Atom =.. [_|Cells],
    Head =.. [_|Arguments],
    maplist(position_in(Cells), Arguments, Positions),
    length(Arguments, Count),
    Input = _/Arity,
    Arity > Count,
    ( var(Label), \+ position_in(Cells, Label, _) -> \+ copied_label(M, Body, Label) ; true ),
    key_text(Input, Text).

position_in(Terms, Variable, Position) :-
    once(( nth0(Position, Terms, Term), Term == Variable )).

copied_label(M, Body, Label) :-
    goal_call(M, Body, positive, Atom, Input),
    input(M, Input, _, _),
    Atom =.. [_|Cells],
    position_in(Cells, Label, _).
