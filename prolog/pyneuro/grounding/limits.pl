:- module(pyneuro_limits,
          [ default_limit/3, limit/4, apply_limits/2, within_limits/3, running_query/1,
            check_budget/1, over_limit/3, check_size/3, limit_loading/1, run_directive/3,
            check_directive/0 ]).
:- use_module('../errors').
:- use_module('../store').
:- use_module('../threads').
:- use_module(hints).

/** <module> The limits that stop a search that never ends */

:- meta_predicate within_limits(+, +, 0), run_directive(+, +, 0).

%!  default_limit(?Name, ?Base, ?PerFact) is nondet.
default_limit(depth, 100000, 2).
default_limit(term_size, 20000, 0).
default_limit(inferences, 20000000, 500).
default_limit(groundings, 20000000, 50).
default_limit(memory, 1024, 0.001).
default_limit(directive, 100000000, 0).

%!  limit(+M, +Name, +Facts, -Size) is det.
%   The limit in force for data of that many facts.
limit(M, Name, Facts, Size) :-
    (   setting(M, limit(Name), Size, _)
    ->  true
    ;   default_limit(Name, Base, PerFact),
        Size is Base + integer(PerFact * Facts)
    ).

%!  apply_limits(+M, +Facts) is det.
%   Put M's limits in force in this thread.
apply_limits(M, Facts) :-
    prepare_thread,
    nb_setval(pyneuro_fact_count, Facts),
    limit(M, memory, Facts, Megabytes),
    bytes(Megabytes, Bytes),
    set_prolog_flag(stack_limit, Bytes),
    set_prolog_flag(table_space, Bytes),
    limit(M, inferences, Facts, Inferences),
    nb_setval(pyneuro_budget, budget(M, Inferences, none, none)).

%!  within_limits(+M, +Key, :Goal) is semidet.
%   Run Goal, one query of Key, with the whole budget of inferences.
within_limits(M, Key, Goal) :-
    nb_getval(pyneuro_budget, Budget),
    statistics(inferences, Start),
    nb_setarg(4, Budget, Key),
    catch(setup_call_cleanup(nb_setarg(3, Budget, Start),
                             run_query(M, Key, Goal, Budget),
                             nb_setarg(3, Budget, none)),
          error(Formal, _),
          search_error(Formal, M, Key)).

% Whatever stops a search is given a place: at worst, that of the predicate that was asked.
search_error(Formal, M, Key) :-
    place_of(M, Key, Shown, Asked),
    (   Formal = pyneuro(Kind, Found, Cause0)
    ->  ( Found == nowhere -> Where = Asked ; Where = Found ),
        hinted(M, Key, Where, Cause0, Cause),
        throw(error(pyneuro(Kind, Where, Cause), _))
    ;   memberchk(Formal, [type_error(acyclic_term, _), representation_error(cyclic_term)])
    ->  refuse(grounding, Asked, cyclic_term(Shown))
    ;   at(grounding, Asked, throw(error(Formal, _)))
    ).

run_query(M, Key, Goal, Budget) :-
    (   catch(Goal, error(resource_error(_), _), over_limit(M, Key, memory))
    ->  Proved = true
    ;   Proved = false
    ),
    % Also for a search that ended between two looks, or whose own catch/3 swallowed the refusal.
    (   overdrawn(Budget) -> over_limit(M, Key, inferences) ; true ),
    Proved == true.

overdrawn(budget(_, Allowed, Start, _)) :-
    Start \== none,
    statistics(inferences, Now),
    Now - Start > Allowed.

%!  running_query(-M) is semidet.
running_query(M) :-
    nb_current(pyneuro_budget, budget(M, _, Start, _)),
    Start \== none.

%!  check_budget(+Rule) is det.
%   Refuse the running query if it has used its inferences, blaming Rule unless that is `none`.
check_budget(Index) :-
    nb_getval(pyneuro_budget, Budget),
    Budget = budget(M, Allowed, _, Asked),
    (   \+ overdrawn(Budget)
    ->  true
    ;   ( Index = computed(Key, Where) ; rule(M, Index, Key, _, Where) )
    ->  shown_key(M, Key, Shown),
        refuse(limit, Where, over_limit(Shown, inferences, Allowed))
    ;   over_limit(M, Asked, inferences)
    ).

%!  limit_loading(+M) is det.
%   Bound the stacks of the thread that loads M, and the clauses that its directives assert.
%   A limit below the default is meant for the search: the model itself may need more.
limit_loading(M) :-
    default_limit(memory, Default, _),
    limit(M, memory, 0, Megabytes),
    bytes(max(Default, Megabytes), Bytes),
    set_prolog_flag(stack_limit, Bytes),
    set_module(M:program_space(Bytes)).

bytes(Megabytes, Bytes) :-
    Bytes is min(Megabytes << 20, 1 << 60).

%!  run_directive(+M, +Where, :Goal) is semidet.
%   Run Goal, some of the user's own code, while M loads.
run_directive(M, Where, Goal) :-
    limit(M, directive, 0, Allowed),
    statistics(inferences, Start),
    b_setval(pyneuro_directive, directive(Where, Allowed, Start)),
    once(at(model, Where, Goal)),
    b_setval(pyneuro_directive, none).

%!  check_directive is det.
%   Signalled to a thread that loads a model: refuse its directive if that has used its inferences.
check_directive :-
    (   nb_current(pyneuro_directive, directive(Where, Allowed, Start)),
        statistics(inferences, Now),
        Now - Start > Allowed
    ->  refuse(limit, Where, endless_directive(Allowed))
    ;   true
    ).

%!  over_limit(+M, +Key, +Name) is det.
over_limit(M, Key, Name) :-
    (   nb_current(pyneuro_fact_count, Facts) -> true ; Facts = 0 ),
    limit(M, Name, Facts, Size),
    place_of(M, Key, Shown, Where),
    refuse(limit, Where, over_limit(Shown, Name, Size)).

place_of(M, Key, Shown, Where) :-
    once(( rule(M, _, Key, _, Where)
         ; computed(M, Key, _, Where)
         ; helper(M, Key, _, Where)
         ; Where = nowhere
         )),
    shown_key(M, Key, Shown).

%!  check_size(+M, +Key, +Term) is det.
%   A table copies each call and answer, so terms that keep growing must be stopped early.
check_size(M, Key, Term) :-
    limit(M, term_size, 0, Cells),
    (   cyclic_term(Term)
    ->  place_of(M, Key, Shown, Where),
        refuse(grounding, Where, cyclic_term(Shown))
    ;   '$term_size'(Term, Cells, _)
    ->  true
    ;   over_limit(M, Key, term_size)
    ).
