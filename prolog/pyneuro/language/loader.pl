:- module(pyneuro_loader, [read_and_check/6, run_late_directives/2, new_module/1, unload_model/1]).
:- use_module(['../../pyneuro', '../errors', '../internals', '../store']).
:- use_module([checks, choices, declarations, facts, goals, limits, modules, output_rows, probabilities, reader, rules]).

/** <module> Loading a model into a module of its own */

% So that a model finds library(pyneuro/paths) where the pack is not installed.
:- multifile user:file_search_path/2.
:- dynamic user:file_search_path/2.
user:file_search_path(library, Folder) :-
    module_property(pyneuro, file(File)),
    file_directory_name(File, Folder).

%!  read_and_check(+M, +File, +Text, +Functions, -Entries, -Facts) is det.
%   Store the model's declarations, helpers and rules. Entries is as read_model/4 gives it.
%   Facts has [File, Relations] for the facts in its files.
read_and_check(M, File, Text, Functions, Entries, Facts) :-
    new_module(M),
    assertz(memo(M, functions, Functions)),
    read_model(M, File, Text, Written),
    each(directive(Goal)-Place, Written, ( declaration(Goal) -> declare(M, Goal, Place) ; true )),
    each(clause(Head <= _)-Place, Written, note_neural(M, Head, Place)),
    declare_splits_input(M, Written),
    with_choices(M, Written, Entries),
    sort_clauses(Entries, M, "", Rows),
    check_declarations(M),
    each(directive(table(Spec))-_, Entries, note_tabled(M, Spec)),
    define_helpers(M),
    each(clause(Head <= Body)-Place, Entries, add_rule(M, Head, Body, Place)),
    forall(( input(M, Key, Shape, Where), Shape \== none ), add_input_rule(M, Key, Where)),
    add_row_rules(M),
    add_probability_rules(M, Entries),
    check_stratified(M),
    check_labels_unread(M),
    group_pairs_by_key(Rows, Runs),
    findall([Source, Relations], ( member(Source-Run, Runs), relations(Run, Relations) ), Facts).

%!  run_late_directives(+M, +Entries) is det.
%   Carry out table/1 and initialization/1, which need all the predicates in place.
run_late_directives(M, Entries) :-
    each(directive(Goal)-Place, Entries, run_late(Goal, M, Place)).

% A term that no check foresaw is still refused at its own line.
:- meta_predicate each(?, +, 0).
each(Entry-Place, Entries, Goal) :-
    forall(member(Entry-Place, Entries), ( Place = place(Where, _), at(model, Where, Goal) )).

%!  new_module(+M) is det.
%   M sees only the system and our operators, and can be destroyed.
new_module(M) :-
    set_module(M:class(temporary)),
    set_module(M:base(system)),
    module_property(pyneuro, exported_operators(Operators)),
    forall(member(op(Priority, Type, Name), Operators), op(Priority, Type, M:Name)).

%!  unload_model(+M) is det.
%   The module of M's traced clauses calls into M, so it goes first.
unload_model(M) :-
    forall(memo(M, traced, Traced), unload_model(Traced)),
    forall(( memo(M, outside_clause, Clause), \+ clause_property(Clause, erased) ), erase(Clause)),
    erase_callers(M),
    forget_model(M),
    abolish_module_tables(M),
    destroy_module(M).

note_neural(M, Head, place(Where, Names)) :-
    (   ( \+ callable(Head) ; Head = (_, _) ; Head = (_ :: _) ; Head = [_|_] ; Head = _:_ )
    ->  refuse(model, Where, bad_head(Head), Names)
    ;   key(Head, Key)
    ),
    (   input(M, Key, _, _) -> refuse(model, Where, rule_for_input(Key))
    ;   neural(M, Key) -> true
    ;   assertz(neural(M, Key))
    ).

% If the model does not define the predicate that gives the splits, the data does.
declare_splits_input(M, Entries) :-
    (   setting(M, splits, Key, Where),
        \+ declared(M, Key),
        key(Any, Key),
        \+ ( member(clause(Term)-_, Entries), clause_parts(Term, _, Head, _), subsumes_term(Any, Head) )
    ->  assertz(input(M, Key, none, Where))
    ;   true
    ).

% Each clause is a helper, a computed input or label, or a fact: then it is a File-Row.
sort_clauses([], _, _, []).
sort_clauses([Entry-Place|Entries], M, World0, Rows) :-
    Place = place(File:Line, _),
    (   Entry = directive(example(Id))
    ->  world_text(Id, Place, World),
        Rows = [File-(world-World)|Rest]
    ;   World = World0,
        (   Entry = clause(Term), Term \= (_ <= _),
            at(model, File:Line, sort_clause(Term, M, Place, Fact)), Fact == true
        ->  fact_row(Term, Place, World, Row),
            Rows = [File-Row|Rest]
        ;   Rows = Rest
        )
    ),
    sort_clauses(Entries, M, World, Rest).

sort_clause(Term, M, place(Where, Names), Fact) :-
    clause_parts(Term, Value, Head, Body),
    ( callable(Head), Head \= (_ <= _) -> key(Head, Key) ; refuse(model, Where, not_a_clause(Term), Names) ),
    (   Head = _:_
    ->  true
    ;   \+ declared(M, Key)
    ->  assertz(helper(M, Key, clause(Head, Body, Names), Where))
    ;   check_value(M, Key, Value, Where),
        (   Body == true, ground(Term), Term \= (_ :- _)
        ->  Fact = true
        ;   ( Value = value(Given) -> true ; Given = 1 ),
            assertz(computed(M, Key, clause(Given, Head, Body, Names), Where))
        )
    ).

clause_parts(Term, Value, Head, Body) :-
    (   Term = (Left :- Body) -> true
    ;   Term = (Guarded => Rest)
    ->  ( Guarded = (Left, Guard) -> true ; Left = Guarded, Guard = true ),
        Body = (Guard, !, Rest)
    ;   Left = Term, Body = true
    ),
    (   nonvar(Left), Left = (Given :: Head) -> Value = value(Given) ; Head = Left, Value = none ).

check_value(M, Key, Value, Where) :-
    (   neural(M, Key)
    ->  (   output(M, Key, ranking(_), _, _) -> true
        ;   Value == none -> refuse(model, Where, clause_for_neural(Key))
        ;   output(M, Key, _, _, _) -> true
        ;   refuse(model, Where, value_for_neural(Key))
        )
    ;   input(M, Key, Shape, _),
        (   Shape == none, Value \== none -> refuse(model, Where, value_for_plain(Key))
        ;   Shape = [_|_], Value == none -> refuse(model, Where, needs_value(Key))
        ;   true
        )
    ).

note_tabled(M, Spec) :-
    conjuncts(Spec, Parts),
    forall(( member(Key, Parts), subsumes_term(_/_, Key) ), assertz(tabled(M, Key))).

% The reader asserted clauses as written. Now that the declarations are known, set that right.
define_helpers(M) :-
    forall(( input(M, Key, _, _), key(Head, Key) ),
           catch(retractall(M:Head), error(permission_error(_, _, _), _), true)),
    aggregate_all(set(Key), helper(M, Key, _, _), Keys),
    maplist(define_helper(M), Keys),
    forall(computed(M, Key, clause(_, _, Body, _), Where),
           ( input(M, Key, _, _) -> noted_body(M, Key, Body, Where, _) ; noted_body(M, label, Body, Where, _) )).

define_helper(M, Key) :-
    findall(Where-(Head :- Body)-Body0,
            ( helper(M, Key, clause(Head, Body0, _), Where), noted_body(M, Key, Body0, Where, Body) ),
            Clauses),
    key(Any, Key),
    length(Clauses, Count),
    (   predicate_property(M:Any, ssu)
    ->  true
    ;   forall(member(_-(_ :- Body)-Body0, Clauses), Body =@= Body0),
        \+ predicate_property(M:Any, imported_from(_)),
        predicate_property(M:Any, number_of_clauses(Asserted)),
        Asserted >= Count
    ->  true
    ;   Clauses = [First-_-_|_],
        at(model, First, retractall(M:Any)),
        forall(member(Where-Clause-_, Clauses), at(model, Where, assertz(M:Clause)))
    ).

noted_body(_, _, Body, _, true) :-
    Body == true,
    !.
noted_body(M, Key, Body0, Where, Body) :-
    at(model, Where, translate_goal(M, Body0, Body, Calls0)),
    % A cut commits to the absence of other answers, as negation does.
    (   memberchk(_-(!), Calls0)
    ->  findall(negative-Goal, member(_-Goal, Calls0), Calls)
    ;   Calls = Calls0
    ),
    at(model, Where, note_calls(M, Key, Calls, Where)).

% So that an input's value can be asked for like any other.
add_input_rule(M, Name/Arity, Where) :-
    length(Arguments, Arity),
    Input =.. [Name|Arguments],
    atom_concat('value of ', Name, Hidden),
    Head =.. [Hidden|Arguments],
    assertz(neural(M, Hidden/Arity)),
    assertz(memo(M, hidden(Hidden/Arity), Name/Arity)),
    assertz(memo(M, asked_through(Name/Arity), Hidden/Arity)),
    add_rule(M, Head, Input, place(Where, [])).

run_late(Directive, M, place(Where, Names)) :-
    (   ( Directive = table(Spec), Goal = system:table(M:Spec) ; Directive = initialization(Goal) )
    ->  ( run_directive(M, Where, M:Goal) -> true ; refuse(model, Where, directive_failed(Goal), Names) )
    ;   true
    ).
