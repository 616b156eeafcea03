:- module(pyneuro_output_rows, [row_options/1, check_row_options/4, exported_rows/3]).
:- use_module(['../errors', '../store']).
:- use_module(tables).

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
    ->  Names = []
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
    ( memberchk(Name, Names) -> true ; refuse(model, Where, not_an_output_column(Name, Names)) ).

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

%!  exported_rows(+Options, +Where, -Rows) is det.
exported_rows(Options, Where, _{columns: Columns, time: Time}) :-
    columns(Options, Where, Columns),
    option(time(Time), Options, @(none)).
