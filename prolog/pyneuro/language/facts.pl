:- module(pyneuro_facts,
          [ open_facts/2, next_facts/2, fact_row/4, relations/2, world_text/3,
            to_cell/2, from_cell/2, value_cell/2 ]).
:- use_module(['../../pyneuro', '../errors', '../threads']).
:- use_module(source).

/** <module> Reading data files, and facts as Python holds them

Nothing that is read here is ever called. A *cell* is an argument as it
crosses the bridge: an atom, integer or float is itself, and any other term
is -(Text), which Python sees as a tuple of one string.
*/

chunk_size(20000).

%!  open_facts(+File, +Text) is det.
%   Start reading Text in this thread.
open_facts(File, Text) :-
    prepare_thread,
    open_text(Text, Stream),
    thread_at_exit(close(Stream)),
    nb_setval(pyneuro_facts, reading(Stream, File, "")).

%!  next_facts(-Relations, -More) is det.
%   The next few thousand facts, as relations/2 groups them.
next_facts(Relations, More) :-
    nb_getval(pyneuro_facts, reading(Stream, File, World0)),
    chunk_size(Count),
    read_facts(Count, Stream, File, World0, World, Rows, More),
    nb_setval(pyneuro_facts, reading(Stream, File, World)),
    relations(Rows, Relations).

read_facts(0, _, _, World, World, [], @(true)) :- !.
read_facts(Count, Stream, File, World0, World, Rows, More) :-
    read_located(Stream, File, pyneuro, data, Term, Place),
    (   Term == end_of_file
    ->  Rows = [], World = World0, More = @(false)
    ;   data_term(Term, Place, World0, World1, Rows, Rest),
        Left is Count - 1,
        read_facts(Left, Stream, File, World1, World, Rest, More)
    ).

data_term(Term, Place, World0, World, Rows, Rest) :-
    nonvar(Term),
    ( Term = (:- Goal) ; Term = (?- Goal) ),
    !,
    (   subsumes_term(example(_), Goal)
    ->  Goal = example(Id),
        world_text(Id, Place, World),
        Rows = [world-World|Rest]
    ;   compound(Goal),
        compound_name_arity(Goal, Name, 1),
        memberchk(Name, [dynamic, discontiguous, multifile, style_check])
    ->  World = World0,
        Rows = Rest
    ;   Place = place(Where, Names),
        refuse(data, Where, data_directive(Goal), Names)
    ).
data_term(Term, Place, World, World, [Row|Rest], Rest) :-
    fact_row(Term, Place, World, Row).

%!  world_text(+Id, +Place, -Text) is det.
world_text(Id, Place, Text) :-
    check_argument(Id, example(Id), Place),
    term_text(Id, Text).

%!  fact_row(+Fact, +Place, +World, -Row) is det.
%   Row is Key-[Line, World, Value|Cells], with Value @(none) for a bare fact.
fact_row(Fact, Place, World, Name/Arity-[Line, World, Cell|Cells]) :-
    Place = place(Where, Names),
    Where = _:Line,
    (   nonvar(Fact),
        Fact = (Value :: Atom)
    ->  check_argument(Value, Fact, Place),
        value_cell(Value, Cell)
    ;   Atom = Fact,
        Cell = @(none)
    ),
    (   ( atom(Atom) ; compound(Atom), Atom \= [_|_], \+ compound_name_arity(Atom, _, 0) ),
        functor(Atom, Name, Arity),
        atom(Name)
    ->  Atom =.. [_|Arguments]
    ;   refuse(data, Where, not_a_clause(Fact), Names)
    ),
    (   clause_functor(Name, Arity)
    ->  arg(1, Atom, Head),
        refuse(data, Where, data_clause(Head), Names)
    ;   argument_cells(Arguments, Fact, Place, Cells)
    ).

clause_functor((:-), 2).
clause_functor((<=), 2).
clause_functor((-->), 2).
clause_functor((=>), 2).
clause_functor((','), 2).

argument_cells([], _, _, []).
argument_cells([Argument|Arguments], Fact, Place, [Cell|Cells]) :-
    (   ( integer(Argument) ; atom(Argument) )
    ->  Cell = Argument
    ;   check_argument(Argument, Fact, Place),
        to_cell(Argument, Cell)
    ),
    argument_cells(Arguments, Fact, Place, Cells).

check_argument(Term, _, _) :-
    atomic(Term),
    !.
check_argument(Term, Fact, place(Where, Names)) :-
    check_nesting(Term, data, Where),
    (   \+ ground(Term)
    ->  refuse(data, Where, data_variable(Fact), Names)
    ;   date_in(Term, Date)
    ->  refuse(data, Where, data_date(Date))
    ;   true
    ).

date_in(Term, Date) :-
    compound(Term),
    (   date(Term)
    ->  Date = Term
    ;   Term = [Head|Tail]
    ->  ( date_in(Head, Date) -> true ; date_in(Tail, Date) )
    ;   arg(_, Term, Argument),
        date_in(Argument, Date)
    ).

date(Term) :-
    ( Term = A-B-C ; Term = A/B/C ),
    integer(A), integer(B), integer(C),
    msort([A, B, C], [Month, Day, Year]),
    between(1, 12, Month), between(1, 31, Day), between(1000, 9999, Year),
    B =< 31.

%!  relations(+Rows, -Relations) is det.
%   Relations is [Worlds, Groups]: the worlds that Rows start, in order,
%   and [Name, Arity, Rows] for each predicate.
relations(Rows, [Worlds, Relations]) :-
    keysort(Rows, Sorted),
    group_pairs_by_key(Sorted, Groups0),
    (   Groups0 = [world-Worlds|Groups] -> true ; Worlds = [], Groups = Groups0 ),
    maplist(relation, Groups, Relations).

relation(Name/Arity-Rows, [Name, Arity, Rows]).

%!  to_cell(+Term, -Cell) is det.
%!  from_cell(+Cell, -Term) is det.
to_cell(Term, Cell) :-
    (   ( atom(Term) ; integer(Term) ; float(Term) )
    ->  Cell = Term
    ;   name_options([spacing(standard)], Options),
        format(string(Text), '~W', [Term, Options]),
        Cell = -(Text)
    ).

from_cell(Cell, Term) :-
    (   Cell = -(Text)
    ->  term_to_atom(Term, Text)
    ;   Term = Cell
    ).

%!  value_cell(+Value, -Cell) is det.
%   As to_cell/2, but lists stay lists, and fractions become floats. Python walks lists
%   by recursion, so those with more axes than any shape has are text.
value_cell(Value, Cell) :-
    value_cell(10, Value, Cell).

value_cell(Axes, Value, Cell) :-
    (   is_list(Value), succ(Fewer, Axes)
    ->  maplist(value_cell(Fewer), Value, Cell)
    ;   rational(Value, _, Denominator), Denominator > 1, finite(Value)
    ->  Cell is float(Value)
    ;   to_cell(Value, Cell)
    ).
