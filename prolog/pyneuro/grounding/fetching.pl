:- module(pyneuro_fetching, [defer_facts/4, forget_fetched/0, only_fetching/1, pattern_cell/2]).
:- use_module('../language/facts').
:- use_module('../language/limits').
:- use_module('../store').
:- use_module(prover).

/** <module> Facts that stay in Python until a goal calls for them

One clause stands for many facts, and looks them up in Python's indexes. Once
that has cost as much as asserting them all would, they are asserted in its
place. So a small search pays nothing for large data, and a large one about
twice. All state belongs to the calling thread.

A Source is the number by which pyneuro/grounding/sets/fetching.py knows the facts.
*/

:- meta_predicate only_fetching(0).

:- thread_local fetched/4,      % a hash, Source, Pattern, the rows that match it
                credit/2,       % Source, what may still be spent on look-ups
                held_back/0.

% In the time that it takes to assert one fact.
cost(new_pattern, 60).
cost(known_pattern, 2).
cost(row, 4).

%!  defer_facts(+M, +Key, +Source, +Count) is det.
%   Add Count facts of Key. Under a lowered limit on inferences they are asserted now, as no query could pay.
defer_facts(M, Key, Source, Count) :-
    default_limit(inferences, Base, PerFact),
    limit(M, inferences, Count, Allowed),
    (   Allowed < Base + PerFact * Count
    ->  assert_all(M, Source)
    ;   key(Atom, Key),
        fact_goal(M, Atom, _, Fact),
        Atom =.. [_|Arguments],
        Fact =.. [_|Cells],
        assertz(credit(Source, Count)),
        assertz(M:(Fact :- pyneuro_fetching:fetch(deferred(M, Key, Source), Arguments, Cells)))
    ).

%!  forget_fetched is det.
%   For a thread that goes on after its deferred facts were retracted.
forget_fetched :-
    retractall(fetched(_, _, _, _)),
    retractall(credit(_, _)).

%!  only_fetching(:Goal) is semidet.
%   Call Goal once, without asserting any deferred facts: it may have a limit that would cut that short.
only_fetching(Goal) :-
    setup_call_cleanup(assertz(held_back), once(Goal), retractall(held_back)).

% Cells are the arguments, and then the row of the fact's value if it has one.
:- public fetch/3.
fetch(Deferred, Arguments, Cells) :-
    Deferred = deferred(_, _, Source),
    maplist(pattern_cell, Arguments, Pattern),
    term_hash(Source-Pattern, Hash),
    (   fetched(Hash, Source, Pattern, Known)
    ->  Rows = Known,
        spend(Deferred, known_pattern, 0)
    ;   janus:py_iter('pyneuro.grounding.sets.fetching':matches(Source, Pattern), [IsAll, HasTerms, Found]),
        ( HasTerms == @(true) -> maplist(maplist(from_cell), Found, Rows) ; Rows = Found ),
        ( IsAll == @(true) -> remember(Source, Pattern, Rows) ; true ),
        (   memberchk(@(none), Pattern), credit(Source, _), \+ held_back
        ->  maplist(remember_fact(Source, Pattern), Found, Rows)
        ;   true
        ),
        length(Rows, Count),
        spend(Deferred, new_pattern, Count)
    ),
    member(Cells, Rows).

remember(Source, Pattern, Rows) :-
    term_hash(Source-Pattern, Hash),
    assertz(fetched(Hash, Source, Pattern, Rows)).

% A fact that a search has met is often asked for again, as an explanation does.
remember_fact(Source, Pattern, Cells, Row) :-
    same_length(Pattern, Whole),
    append(Whole, _, Cells),
    !,
    remember(Source, Whole, [Row]).

%!  pattern_cell(@Argument, -Cell) is det.
%   Cell is Python's None unless all of Argument is known.
pattern_cell(Argument, Cell) :-
    ( ground(Argument), acyclic_term(Argument) -> to_cell(Argument, Cell) ; Cell = @(none) ).

spend(deferred(M, Key, Source), Kind, Rows) :-
    (   \+ held_back,
        retract(credit(Source, Before))
    ->  cost(Kind, Cost),
        cost(row, Each),
        Left is Before - Cost - Each * Rows,
        ( Left < 0 -> assert_deferred(M, Key) ; assertz(credit(Source, Left)) )
    ;   true
    ).

% The clauses keep their order. Calls that are under way still see the old ones.
assert_deferred(M, Key) :-
    key(Atom, Key),
    fact_goal(M, Atom, _, Fact),
    findall(Fact-Body, clause(M:Fact, Body), Clauses),
    catch(( retractall(M:Fact), maplist(assert_expanded(M), Clauses) ),
          Interruption,
          (   retractall(M:Fact),
              forall(member(Head-Goal, Clauses), assertz(M:(Head :- Goal))),
              throw(Interruption)
          )).

assert_expanded(M, Fact-Body) :-
    (   Body = _:fetch(deferred(_, _, Source), _, _)
    ->  retractall(credit(Source, _)),
        assert_all(M, Source)
    ;   assertz(M:Fact)
    ).

assert_all(M, Source) :-
    forall(janus:py_iter('pyneuro.grounding.sets.fetching':everything(Source), Relation),
           change_facts(M, add, [Relation])).
