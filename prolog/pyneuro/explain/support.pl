:- module(pyneuro_support, [reads_data/2, facts_behind/3]).
:- use_module('../grounding/bodies').
:- use_module('../language/goals').
:- use_module('../store').

/** <module> The facts that a condition rests on

A condition such as linked(a, b) is known to hold. This finds one proof of it,
through the model's own clauses, and keeps the facts of inputs that it uses.
Each body runs for real before its goals are looked into, so tabling and left
recursion need no care.
*/

max_inferences(2000000).

%!  reads_data(+M, +Goal) is semidet.
%   Proving Goal may use a fact of an input.
reads_data(M, Goal) :-
    goal_call(M, Goal, _, _, Key),
    ( Input = Key ; defined(M, Key), reaches(M, values, Key, Input) ),
    input(M, Input, _, _),
    !.

%!  facts_behind(+M, +Goal, -Facts) is det.
%   Facts is a set of atoms. Where no proof is found in time, it is [Goal].
facts_behind(M, Goal, Facts) :-
    empty_assoc(Met),
    max_inferences(Limit),
    setup_call_cleanup(
        trie_new(Failed),
        findall(Found,
                ( call_with_inference_limit(once(body(Goal, M-Failed, Met-[], _-Found)), Limit, Result),
                  Result \== inference_limit_exceeded
                ),
                Proofs),
        trie_destroy(Failed)),
    ( Proofs = [Proof] -> sort(Proof, Facts) ; Facts = [Goal] ).

% The state is Met-Facts. In Met a goal is `open` while its proof is sought, and then `done`.
body(Body, Context, State0, State) :-
    Context = M-_,
    phrase(calls(Body, M), Calls),
    foldl(look_into(Context), Calls, State0, State).

look_into(M-_, Atom, Met-Facts, Met-[Atom|Facts]) :-
    key(Atom, Key),
    input(M, Key, _, _),
    fact_goal(M, Atom, _, Stored),
    M:Stored,
    !.
look_into(Context, Goal, Met0-Facts0, Met-Facts) :-
    Context = M-Failed,
    variant_sha1(Goal, Hash),
    (   get_assoc(Hash, Met0, Status)
    ->  Status == done,
        Met-Facts = Met0-Facts0
    ;   \+ trie_lookup(Failed, Hash, _),
        put_assoc(Hash, Met0, open, Met1),
        (   definition(M, Goal, Body),
            body(Body, Context, Met1-Facts0, Met2-Facts1)
        ->  put_assoc(Hash, Met2, done, Met),
            % A computed input that reads no other is as good as a fact.
            ( same_term(Facts0, Facts1), key(Goal, Key), input(M, Key, _, _) -> Facts = [Goal|Facts1] ; Facts = Facts1 )
        ;   trie_insert(Failed, Hash, true),
            fail
        )
    ).

definition(M, Goal, Body) :-
    key(Goal, Key),
    (   neural(M, Key)
    ->  rule_steps(M, Goal, _, Steps),
        pairs_keys(Steps, Goals),
        conjunction(Goals, Body)
    ;   helper(M, Key, clause(Goal, Body, _), _)
    ;   computed(M, Key, clause(_, Goal, Body, _), _)
    ).

% Runs a body, and lists the goals on its way that read data.
calls(Goal, M) --> { \+ callable(Goal) }, !, { run(Goal, M) }.
calls(!, _) --> !.
calls((A, B), M) --> !, calls(A, M), calls(B, M).
calls((If -> Then ; Else), M) --> !, ( calls(If, M) -> calls(Then, M) ; calls(Else, M) ).
calls((If *-> Then ; Else), M) --> !, ( calls(If, M) *-> calls(Then, M) ; calls(Else, M) ).
calls((A ; B), M) --> !, ( calls(A, M) ; calls(B, M) ).
calls((If -> Then), M) --> !, ( calls(If, M) -> calls(Then, M) ).
calls(Goal, M) -->
    (   { Goal = (\+ _) ; \+ reads_data(M, Goal) }
    ->  { run(Goal, M) }
    ;   { key(Goal, Key), defined(M, Key) }
    ->  { run(Goal, M) },
        [ Goal ]
    ;   { stands_for(Goal, M, Inner) }
    ->  calls(Inner, M)
    ;   { findall(Call, ( collected(Goal, M, Inner), phrase(calls(Inner, M), Calls), member(Call, Calls) ), All),
          run(Goal, M)
        },
        foldl(listed, All)
    ).

listed(Call) --> [ Call ].

stands_for({Goal}, _, Goal).
stands_for(_^Goal, _, Goal).
stands_for(once(Goal), _, (Goal -> true)).
stands_for(Call, _, Goal) :-
    Call =.. [call, Closure|Extra],
    extended(Closure, Extra, Goal).
stands_for(Map, M, Goal) :-
    Map =.. [maplist, Closure|Lists],
    run(Map, M),
    element_goals(Lists, Closure, Goals),
    conjunction(Goals, Goal).
stands_for(forall(Each, Test), M, Goal) :-
    run(forall(Each, Test), M),
    Goal = findall(x, (Each, once(Test)), _).
stands_for(Path, M, Goal) :-
    Path = path_chain(Edge, _, From, To, Chain, _),
    predicate_property(M:Path, imported_from(pyneuro_paths)),
    run(Path, M),
    foldl(edge_goal(Edge), Chain, Edges, From, To),
    append(Edges, [lists:is_set(Edges)], Goals),
    conjunction(Goals, Goal).

edge_goal(Edge, Relation, Goal, From, To) :-
    extended(Edge, [From, To, Relation], Goal).

element_goals([[]|_], _, []) :- !.
element_goals(Lists, Closure, [Goal|Goals]) :-
    maplist(first_and_rest, Lists, Elements, Rests),
    extended(Closure, Elements, Goal),
    element_goals(Rests, Closure, Goals).

first_and_rest([First|Rest], First, Rest).

extended(Closure, Extra, Goal) :-
    callable(Closure),
    Closure \= _:_,
    Closure =.. Given,
    append(Given, Extra, All),
    Goal =.. All.

% The goal whose answers findall/3, aggregate_all/3 or one of their kin collects.
collected(Goal, M, Inner) :-
    Goal \= not(_),
    goal_arguments(M, Goal, [Inner|_]).

% With its results already bound, a clause may meet a type that it never saw.
run(Written, M) :-
    translate_goal(M, Written, Goal, _),
    catch(M:Goal, error(Formal, Context), ( Formal = pyneuro(_, _, _) -> throw(error(Formal, Context)) ; fail )).
