:- module(pyneuro_repl_scope,
          [ in_model/1, in_model/2, model_module/1, forwarded/1, changing_facts/1, changing_model/1 ]).
:- use_module('../grounding/fetching').
:- use_module('../language/goals').
:- use_module('../store').
:- use_module([dates, python]).

/** <module> The model's predicates and facts, for ordinary goals at the prompt

Python holds the facts. A thread gets access to them when it first calls the
model's predicates, and again after each change.
*/

:- meta_predicate changing_facts(0), changing_model(0).

:- dynamic followed/1.                  % the module of the model
:- thread_local shown/3.                % M, the count of changes, the world's name

%!  forwarded(?Key) is nondet.
%   Key is a predicate in `user` that calls the model's.
:- dynamic forwarded/1.

%!  model_module(-M) is det.
model_module(M) :-
    ( followed(M) -> true ; no_model ).

%!  in_model(+Goal) is nondet.
%   Call Goal as the model's own clauses would, over the facts that are common to all worlds.
in_model(Goal) :-
    translated(Goal, M, Translated),
    show(M, ''),
    M:Translated.

%!  in_model(+Goal, ?Example) is nondet.
%   As in_model/1, in the world whose id is Example.
in_model(Goal, Example) :-
    translated(Goal, M, Translated),
    candidate_worlds(Example, Names),
    % All at once, since a goal to the left of this one may backtrack, and expects the common facts.
    call_cleanup(findall(Goal-Example,
                         ( member(Name, Names), world_id(M, Name, Example), show(M, Name), M:Translated ),
                         Answers),
                 show(M, '')),
    member(Goal-Example, Answers).

candidate_worlds(Example, Names) :-
    (   ask(has_worlds, @(false))
    ->  Names = ['']
    ;   ground(Example)
    ->  world_name(Example, Name),
        ( ask(has_world(Name), @(true)) -> Names = [Name] ; Names = [] )
    ;   ask(worlds, Names)
    ).

translated(Goal, M, Translated) :-
    expect(callable, Goal),
    model_module(M),
    with_seconds(M, Goal, Plain),
    translate_goal(M, Plain, Translated, _).

show(M, World) :-
    get_flag(pyneuro_changes, Changes),
    (   shown(M, Changes, World)
    ->  true
    ;   forall(retract(shown(Old, _, _)), clear_facts(Old)),
        assertz(shown(M, unfinished, World)),
        thread_self(Me),
        thread_property(Me, id(Thread)),
        ask(show_facts(World, Thread), _),
        retractall(shown(_, _, _)),
        assertz(shown(M, Changes, World))
    ).

clear_facts(M) :-
    abolish_module_tables(M),
    forget_fetched,
    forall(( ( input(M, Key, _, _) ; neural(M, Key) ), key(Atom, Key), fact_goal(M, Atom, _, Fact) ),
           retractall(M:Fact)).

%!  changing_facts(:Goal) is det.
%   Goal may change the facts. Every table goes, since the user's own may have read them.
changing_facts(Goal) :-
    call_cleanup(once(Goal), ( flag(pyneuro_changes, Count, Count + 1), abolish_all_tables )).

%!  changing_model(:Goal) is det.
%   Goal may replace the model. If it does, its predicates get their names in `user`.
changing_model(Goal) :-
    call_cleanup(changing_facts(Goal), follow_model).

follow_model :-
    ask(module, M),
    (   followed(M)
    ->  true
    ;   retractall(followed(_)),
        assertz(followed(M)),
        forall(retract(forwarded(Key)), abolish(user:Key)),
        aggregate_all(set(Key), model_predicate(M, Key), Keys),
        partition(taken, Keys, Taken, Free),
        maplist(forward, Free),
        ( Taken == [] -> true ; print_message(warning, pyneuro_names_taken(Taken)) )
    ).

model_predicate(M, Key) :-
    ( input(M, Key, _, _) ; neural(M, Key) ; helper(M, Key, _, _) ),
    \+ memo(M, hidden(Key), _).

% A library's predicate gives way, as it does in the model.
taken(Name/Arity) :-
    current_predicate(user:Name/Arity),
    functor(Head, Name, Arity),
    \+ ( predicate_property(user:Head, imported_from(Module)), module_property(Module, class(library)) ).

% Static, so that assertz/1 is refused: the scores would not see its fact.
forward(Name/Arity) :-
    functor(Head, Name, Arity),
    abolish(user:Name/Arity),
    assertz(user:(Head :- pyneuro_repl_scope:in_model(Head))),
    compile_predicates([user:Name/Arity]),
    assertz(forwarded(Name/Arity)).

is_data(Term) :-
    (   Term = ::(_, Atom) -> true ; Atom = Term ),
    callable(Atom),
    key(Atom, Key),
    forwarded(Key).

% Nor would they see the facts of a file that is consulted.
:- multifile user:term_expansion/2.
:- dynamic user:term_expansion/2.
user:term_expansion(Term, _) :-
    is_data(Term),
    prolog_load_context(module, user),
    prolog_load_context(stream, Stream),
    stream_property(Stream, file_name(File)),
    read_string(Stream, _, _),
    refuse_goal('this file has facts for the model, so it cannot be consulted: call ~q', [load_data(File)]).

:- multifile prolog:message//1.
prolog:message(pyneuro_names_taken(Keys)) -->
    [ 'These names mean something else at the prompt: ~q'-[Keys], nl,
      'Call the model\'s own as in_model(Goal).' ].
prolog:message(error(permission_error(_, _, Culprit), _)) -->
    { nonvar(Culprit), strip_module(Culprit, _, Key), ground(Key), forwarded(Key) },
    [ '~q belongs to the model: use add_fact/1 and remove_fact/1, or edit its file and reload_model'-[Key] ].
