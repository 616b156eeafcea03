:- module(pyneuro_budget,
          [apply_limits/2, within_limits/3, running_query/1, check_budget/1, over_limit/3, check_size/3]).
:- use_module(library(record)).
:- use_module(['../errors', '../internals', '../store', '../threads']).
:- use_module('../language/limits').
:- use_module(hints).

/** <module> Stopping a search at the model's limits */

:- meta_predicate within_limits(+, +, 0).

% While a query runs, start is the thread's count of inferences when it began, and asked is its predicate.
:- record budget(model, allowed, start=none, asked=none).

%!  apply_limits(+M, +Facts) is det.
%   Put M's limits in force in this thread.
apply_limits(M, Facts) :-
    prepare_thread,
    nb_setval(pyneuro_fact_count, Facts),
    limit(M, memory, Facts, Megabytes),
    megabytes_bytes(Megabytes, Bytes),
    set_prolog_flag(stack_limit, Bytes),
    set_prolog_flag(table_space, Bytes),
    limit(M, inferences, Facts, Inferences),
    make_budget([model(M), allowed(Inferences)], Budget),
    nb_setval(pyneuro_budget, Budget).

%!  within_limits(+M, +Key, :Goal) is semidet.
%   Run Goal, one query of Key, with the whole budget of inferences.
within_limits(M, Key, Goal) :-
    nb_getval(pyneuro_budget, Budget),
    statistics(inferences, Start),
    nb_set_asked_of_budget(Key, Budget),
    catch(setup_call_cleanup(nb_set_start_of_budget(Start, Budget),
                             run_query(M, Key, Goal, Budget),
                             nb_set_start_of_budget(none, Budget)),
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

%!  over_limit(+M, +Key, +Name) is det.
over_limit(M, Key, Name) :-
    (   nb_current(pyneuro_fact_count, Facts) -> true ; Facts = 0 ),
    limit(M, Name, Facts, Size),
    place_of(M, Key, Shown, Where),
    refuse(limit, Where, over_limit(Shown, Name, Size)).

place_of(M, Key, Shown, Where) :-
    once(( rule(M, _, Key, _, Where) ; computed(M, Key, _, Where) ; helper(M, Key, _, Where) ; Where = nowhere )),
    shown_key(M, Key, Shown).

%!  check_size(+M, +Key, +Term) is det.
%   A table copies each call and answer, so terms that keep growing must be stopped early.
check_size(M, Key, Term) :-
    limit(M, term_size, 0, Cells),
    (   cyclic_term(Term)
    ->  place_of(M, Key, Shown, Where),
        refuse(grounding, Where, cyclic_term(Shown))
    ;   term_fits(Term, Cells)
    ->  true
    ;   over_limit(M, Key, term_size)
    ).
