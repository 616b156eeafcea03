:- module(pyneuro_tables, [table_source/6, table_column/3, check_source/4, exported_source/2]).
:- use_module(['../errors', '../store']).

/** <module> The `source` declaration, which ties an input to a table's columns

A source is source(From, Columns, Values, Example, Flags). From is table(Name) or
query(Text), and each column is [Name, Type], with the type `any` if none is given,
or [Name, Type, Default], or [Name, text, @(none), Separator] if it is cut into pieces.
Separator is a character or `words`.
Flags are the options that take no argument, such as `distinct`.
*/

%!  table_source(+Key, +Table, +Columns, +Options, +Where, -Source) is semidet.
table_source(Key, Table, Written, Options, Where, source(From, Columns, Values, Example, Flags)) :-
    (   Table = sql(Query) -> name_atom(Query, Text), From = query(Text)
    ;   name_atom(Table, Name), From = table(Name)
    ),
    maplist(argument_column(Where), Written, Columns),
    (   Key = _/Arity, length(Columns, Arity) -> true ; refuse(model, Where, source_arity(Key)) ),
    optional_columns(value, Options, Where, Values),
    forall(member([_, _, Default], Values), number(Default)),
    optional_columns(example, Options, Where, Example),
    Example \= [_, _|_],
    include(atom, Options, Flags).

argument_column(_, words(Given), [Name, text, @(none), words]) :-
    !,
    name_atom(Given, Name).
argument_column(Where, split(Given, Mark), [Name, text, @(none), Separator]) :-
    !,
    name_atom(Given, Name),
    (   name_atom(Mark, Separator), separates(Separator) -> true
    ;   refuse(model, Where, bad_declaration(split(Given, Mark),
                                             "split(Column, Separator), with one punctuation mark or a space, but no \" or \\"))
    ).
argument_column(Where, Written, Column) :-
    table_column(Where, Written, Column).

% SQL cuts some texts as JSON, in whose escapes the others occur.
separates(Mark) :-
    atom_length(Mark, 1),
    sub_atom(' !#$%&\'()*+,-./:;<=>?@[]^_`{|}~', _, 1, _, Mark),
    !.

optional_columns(Name, Options, Where, Columns) :-
    Option =.. [Name, Given],
    (   memberchk(Option, Options)
    ->  ( is_list(Given) -> Written = Given ; Written = [Given] )
    ;   Written = []
    ),
    maplist(table_column(Where), Written, Columns).

%!  table_column(+Where, +Written, -Column) is semidet.
table_column(Where, Column = Given, [Name, Type, Default]) :-
    !,
    table_column(Where, Column, [Name, Type]),
    (   default(Type, Given, Default) -> true
    ;   refuse(model, Where, bad_declaration(Column = Given, "Column:Type = Default, with a default of that type"))
    ).
table_column(Where, Written, [Name, Type]) :-
    (   Written = Given:Type
    ->  Types = [boolean, date, integer, float, text],
        ( memberchk(Type, Types) -> true ; refuse(model, Where, bad_choice("column type", Type, Types)) )
    ;   Given = Written,
        Type = any
    ),
    name_atom(Given, Name).

default(integer, Default, Default) :- integer(Default).
default(float, Given, Default) :- number(Given), Default is float(Given).
default(date, Default, Default) :- number(Default).
default(text, Given, Default) :- name_atom(Given, Default).
default(boolean, Given, Default) :- name_atom(Given, Default).

name_atom(Given, Name) :-
    ( atom(Given) -> Name = Given ; string(Given), atom_string(Name, Given) ).

%!  check_source(+M, +Key, +Source, +Where) is det.
%   Key is an input, and has a value column for each number of its shape.
check_source(M, Key, source(_, _, Values, _, _), Where) :-
    (   input(M, Key, Shape, _) -> true ; refuse(model, Where, not_an_input(Key)) ),
    length(Values, Count),
    (   Shape == none -> Wanted = 0 ; foldl(times, Shape, 1, Wanted) ),
    (   Count =:= Wanted -> true ; refuse(model, Where, source_values(Key, Wanted, Count)) ).

times(Size, Product0, Product) :-
    Product is Product0 * Size.

%!  exported_source(+M, -Source) is nondet.
exported_source(M, _{key: KeyText, kind: Kind, name: Name, columns: Columns, values: Values,
                     example: Example, flags: Flags, where: Place}) :-
    setting(M, source(Key), source(From, Columns, Values, Example, Flags), Where),
    key_text(Key, KeyText),
    From =.. [Kind, Name],
    where_text(Where, Place).
