:- module(pyneuro_declarations, [declaration/1, declare/3, check_declarations/1]).
:- use_module(['../errors', '../store']).
:- use_module([expressions, limits, output_rows, rankings, several_labels, source, tables]).

/** <module> The directives that declare inputs, weights and outputs */

%!  declaration(+Directive) is semidet.
declaration(Directive) :-
    callable(Directive),
    functor(Directive, Name, _),
    form(Name, _).

form(input, "input(Name/Arity) or input(Name/Arity, Shape)").
form(weight, "weight(Name, Shape) or weight(Name, Shape, Options)").
form(output, "output(Name/Arity, Task) or output(Name/Arity, Task, Options)").
form(splits, "splits(Name/2)").
form(activation, "activation(Function) or activation(Name/Arity, Function)").
form(combine, "combine(Name/Arity, How)").
form(network, "network(Name/Arity, Shape), with at least one argument").
form(fixpoint, "fixpoint(Name/Arity), perhaps with [tolerance(T), max_steps(N), contraction(Bound or none)]").
form(source, "source(Name/Arity, Table, Columns), perhaps with Options").
form(optional, "optional(Name/Arity)").
form(unused, "unused(Name/Arity) or unused(Table)").
form(standardize, "standardize(Name/Arity)").
form(best_proofs, "best_proofs(PositiveInteger)").
form(limit, "limit(Name, PositiveInteger)").

%!  declare(+M, +Directive, +Place) is det.
declare(M, Directive, place(Where, Names)) :-
    (   is_ground_enough(Directive),
        \+ ( sub_term(Part, Directive), compound(Part), compound_name_arity(Part, _, 0) ),
        declare_(Directive, M, Where)
    ->  true
    ;   functor(Directive, Name, _),
        form(Name, Form),
        refuse(model, Where, bad_declaration(Directive, Form), Names)
    ).

% Only a weight's name and an output's `entities` may have variables.
is_ground_enough(Directive) :-
    (   Directive = output(Key, Task, Options), is_list(Options)
    ->  exclude(subsumes_term(entities(_)), Options, Others),
        ground(Key-Task-Others)
    ;   functor(Directive, weight, _) -> true
    ;   ground(Directive)
    ).

declare_(input(Key), M, Where) :-
    declare_input(M, Key, none, Where).
declare_(input(Key, Shape), M, Where) :-
    check_shape(Shape, Where),
    declare_input(M, Key, Shape, Where).
declare_(weight(Name, Shape), M, Where) :-
    declare_(weight(Name, Shape, []), M, Where).
declare_(weight(Name, Shape, Options), M, Where) :-
    callable(Name),
    ground(Options),
    check_shape(Shape, Where),
    check_options(Options, [init(_), fixed], Where),
    check_finite(Options, Where),
    % A member may be declared apart from its family; two families may not overlap.
    (   copy_term(Name, Other),
        weight(M, Index, Other, _, _, Earlier),
        weight(M, Index, Declared, _, _, _),
        ( ground(Declared) -> ground(Name) ; \+ ground(Name) )
    ->  refuse(model, Where, declared_twice(Name, Earlier))
    ;   next_number(M, weights, Count),
        assertz(weight(M, Count, Name, Shape, Options, Where))
    ).
declare_(output(Key, Task), M, Where) :-
    declare_(output(Key, Task, []), M, Where).
declare_(output(Key, Task, Options), M, Where) :-
    is_key(Key),
    row_options(RowOptions),
    ( Task = ranking(_) -> ranking_options(Own) ; Own = [unproved(_)] ),
    append(Own, RowOptions, Known),
    check_options(Options, Known, Where),
    check_finite(Options, Where),
    (   Task = classes(Classes)
    ->  is_list(Classes),
        is_set(Classes),
        Classes = [_, _|_]
    ;   Task = ranking(Position)
    ->  check_ranking(Key, Position, Options, Where)
    ;   ( Task = labels(_) ; Task = regression(_) )
    ->  ( several_labels(Task, _, _) -> true ; refuse(model, Where, bad_label_names(Task)) )
    ;   Names = '$VAR'('Names'),
        Tasks = [binary, classes(Names), labels(Names), regression, probability, ranking('$VAR'('Argument'))],
        check_choice(task, Task, Tasks, Where)
    ),
    forall(output(M, Key, _, _, Earlier), refuse(model, Where, declared_twice(Key, Earlier))),
    assertz(output(M, Key, Task, Options, Where)).
declare_(splits(Name/2), M, Where) :-
    atom(Name),
    set(M, splits, Name/2, Where).
declare_(activation(Function), M, Where) :-
    atom(Function),
    set(M, activation, Function, Where).
declare_(activation(Key, Function), M, Where) :-
    is_key(Key),
    atom(Function),
    set(M, activation(Key), Function, Where).
declare_(combine(Key, How), M, Where) :-
    is_key(Key),
    combinations(M, Ways),
    check_choice("way to combine", How, Ways, Where),
    set(M, combine(Key), How, Where).
declare_(source(Key, Table, Columns), M, Where) :-
    declare_(source(Key, Table, Columns, []), M, Where).
declare_(source(Key, Table, Columns, Options), M, Where) :-
    is_key(Key),
    check_options(Options, [value(_), example(_), distinct, earlier_outcomes, sparse], Where),
    table_source(Key, Table, Columns, Options, Where, Source),
    set(M, source(Key), Source, Where).
declare_(network(Name/Arity, Shape), M, Where) :-
    is_key(Name/Arity),
    Arity > 0,
    check_shape(Shape, Where),
    set(M, network(Name), Arity-Shape, Where).
declare_(fixpoint(Key), M, Where) :-
    declare_(fixpoint(Key, []), M, Where).
declare_(fixpoint(Key, Options), M, Where) :-
    is_key(Key),
    check_options(Options, [tolerance(_), max_steps(_), contraction(_)], Where),
    option(tolerance(Tolerance), Options, 0),
    option(max_steps(Steps), Options, 1000),
    option(contraction(Bound), Options, 0.9),
    finite(Tolerance), Tolerance >= 0,
    integer(Steps), Steps > 0,
    ( Bound == none -> true ; finite(Bound), Bound > 0 ),
    set(M, fixpoint(Key), [Tolerance, Steps, Bound], Where).
declare_(standardize(Key), M, Where) :-
    is_key(Key),
    set(M, standardize(Key), true, Where).
declare_(optional(Key), M, Where) :-
    is_key(Key),
    set(M, optional(Key), true, Where).
declare_(unused(What), M, Where) :-
    ( atom(What) -> true ; is_key(What) ),
    set(M, unused(What), true, Where).
declare_(best_proofs(Count), M, Where) :-
    integer(Count),
    Count > 0,
    set(M, best_proofs, Count, Where).
declare_(limit(Name, Size), M, Where) :-
    findall(Known, default_limit(Known, _, _), Names),
    check_choice(limit, Name, Names, Where),
    integer(Size),
    Size > 0,
    set(M, limit(Name), Size, Where).

declare_input(M, Key, Shape, Where) :-
    is_key(Key),
    (   input(M, Key, Before, Earlier)
    ->  ( Before == Shape -> true ; refuse(model, Where, declared_twice(Key, Earlier)) )
    ;   assertz(input(M, Key, Shape, Where))
    ).

set(M, Name, Value, Where) :-
    (   setting(M, Name, Before, Earlier)
    ->  ( Before == Value -> true ; refuse(model, Where, declared_twice(Name, Earlier)) )
    ;   assertz(setting(M, Name, Value, Where))
    ).

is_key(Name/Arity) :-
    atom(Name),
    integer(Arity),
    between(0, 1000, Arity).

check_shape(Shape, Where) :-
    ( is_list(Shape), maplist(is_size, Shape) -> true ; refuse(model, Where, bad_shape(Shape)) ).

is_size(Size) :- integer(Size), Size > 0, finite(Size).

check_options(Options, Known, Where) :-
    is_list(Options),
    forall(( member(Option, Options), \+ memberchk(Option, Known) ),
           refuse(model, Where, bad_option(Option, Known))).

check_finite(Options, Where) :-
    forall(( sub_term(Number, Options), number(Number), \+ finite(Number) ),
           refuse(model, Where, not_finite(Number))).

check_choice(What, Given, Known, Where) :-
    ( memberchk(Given, Known) -> true ; refuse(model, Where, bad_choice(What, Given, Known)) ).

%!  check_declarations(+M) is det.
%   Once every predicate is known: declarations name the right kind of thing.
check_declarations(M) :-
    forall(( setting(M, network(Name), Arity-_, Where),
             functor(Call, Name, Arity),
             ( defined(M, Name/Arity) ; weight(M, _, Call, _, _, _) )
           ),
           refuse(model, Where, network_and_other(Name/Arity))),
    forall(setting(M, source(Key), Source, Where), check_source(M, Key, Source, Where)),
    forall(output(M, Key, _, Options, Where), check_row_options(M, Key, Options, Where)),
    note_candidates(M),
    forall(( setting(M, optional(Key), _, Where), \+ input(M, Key, _, _) ),
           refuse(model, Where, not_an_input(Key))),
    forall(setting(M, standardize(Key), _, Where), declare_statistics(M, Key, Where)),
    forall(( about_neural(M, Key, Where), \+ neural(M, Key) ),
           refuse(model, Where, not_neural(Key))),
    forall(( weight(M, _, Name, _, _, Where), key(Name, Key), defined(M, Key) ),
           refuse(model, Where, weight_and_predicate(Key))).

% The statistics are fixed weights, so that they are saved and exported with the others.
declare_statistics(M, Key, Where) :-
    (   input(M, Key, Shape, _), Shape \== none
    ->  declare_(weight(mean_of(Key), Shape, [init(0), fixed]), M, Where),
        declare_(weight(scale_of(Key), Shape, [init(1), fixed]), M, Where)
    ;   refuse(model, Where, not_a_valued_input(Key))
    ).

about_neural(M, Key, Where) :- output(M, Key, _, _, Where).
about_neural(M, Key, Where) :- setting(M, activation(Key), _, Where).
about_neural(M, Key, Where) :- setting(M, fixpoint(Key), _, Where).
about_neural(M, Key, Where) :- setting(M, combine(Key), _, Where).
