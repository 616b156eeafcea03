:- module(pyneuro_written,
          [written_body/7, defining_clause/6, written_fact/3, calls_itself/2, unfolds_each_solution/2]).
:- use_module('../language/goals').
:- use_module(['../store', '../variables']).

/** <module> A model's rules and clauses, in the form in which they are unfolded */

%!  written_body(+Kind, +M, +Key, -Place, -Head, -Items, -Slots) is nondet.
%   One of a predicate's `rules` or `clauses`. A clause has one item, and its value is its one slot.
%   The Kind `goal` has one body, which only calls the predicate.
written_body(rules, M, Key, place(Where, Names), Head, Items, Terms) :-
    rule(M, _, Key, rule(Head, Items, Slots, _, Names), Where),
    foldl(numbered_slot, Slots, Terms, 0, _).
written_body(clauses, M, Key, Place, Head, [goal({Goal}, Shared)], [Value]) :-
    defining_clause(M, Key, Value, Head, Goal, Place),
    shared_variables(Goal, Head-Value, Shared).
written_body(goal, M, Key, place(Where, []), Head, [goal({Head}, Shared)], []) :-
    once(calls(M, _, Key, _, Where)),
    key(Head, Key),
    term_variables(Head, Shared).

numbered_slot(slot(_, Term, Number), Term, Number, Next) :-
    Next is Number + 1.

%!  defining_clause(+M, +Key, -Value, -Head, -Body, -Place) is nondet.
%   A clause that computes an input or a label, or one of an ordinary predicate that is no ground fact.
defining_clause(M, Key, Value, Head, Body, place(Where, Names)) :-
    (   computed(M, Key, clause(Value, Head, Body, Names), Where)
    ;   helper(M, Key, clause(Head, Body, Names), Where),
        \+ ( Body == true, ground(Head) ),
        Value = 1
    ).

%!  written_fact(+M, +Key, -Fact) is nondet.
%   A ground fact of an ordinary predicate.
written_fact(M, Key, Fact) :-
    helper(M, Key, clause(Fact, Body, _), _),
    Body == true,
    ground(Fact).

%!  calls_itself(+M, +Key) is semidet.
%   Unfolding stops at a neural atom, so a cycle through one does not count.
calls_itself(M, Key) :-
    recursive(M, Key),
    findall(Caller-Callee, ( calls(M, Caller, Callee, _, _), \+ neural(M, Callee) ), Edges),
    vertices_edges_to_ugraph([Key], Edges, Graph),
    reachable(Key, Graph, Reached),
    once(( member(Last, Reached), calls(M, Last, Key, _, _) )).

%!  unfolds_each_solution(+M, +Key) is semidet.
%   Key's clauses and distinct facts give a solution as often as a call of Key does.
unfolds_each_solution(M, Key) :-
    \+ input(M, Key, _, _),
    \+ tabled(M, Key),
    \+ calls_itself(M, Key),
    findall(Fact, written_fact(M, Key, Fact), Facts),
    is_set(Facts).
