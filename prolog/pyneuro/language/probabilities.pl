:- module(pyneuro_probabilities, [declare_probability/4, add_probability_rules/2, has_probabilities/1, uncertain/2]).
:- use_module(['../errors', '../store']).
:- use_module([goals, problog]).

/** <module> The hidden rules by which a probability becomes part of a forest

Each prob(Goal) is a hidden predicate. Prolog proves its first rule, whose value is only the number of a formula.
Python compiles that formula, and puts groundings of the other rules in that one's place:

    'prob 1'(X) <= exp(circuit(Yes)).
    'prob 1'(X) <= sigmoid(circuit(Yes) - circuit(No)).        % with evidence, or to keep 1 - P precise

    circuit(N) <= Logarithm.
    circuit(N) <= logsumexp(circuit(Outcome) + circuit(Child)).
    circuit(N) <= at(log_outcomes('chance 2'(Y)), Position).    % one for each hidden probability

'direct probability'(Node) is the same for goals that are asked directly.
*/

%!  declare_probability(+M, +Head, +Owner, +Goal) is det.
%   Head is the hidden atom for the probability of Goal, in a rule of the predicate Owner.
declare_probability(M, Head, Owner, Goal) :-
    key(Head, Key),
    assertz(neural(M, Key)),
    assertz(memo(M, hidden(Key), Owner)),
    assertz(memo(M, role(Key), probability)),
    assertz(memo(M, probability(Key), Head-Goal)),
    dynamic([M:'probability of'/3, M:'possible answer'/1]),  % grounding/probable.pl gives their clauses
    meta_predicate(M:'probability of'(0, 0, -)).

%!  has_probabilities(+M) is semidet.
has_probabilities(M) :-
    memo(M, role('circuit node'/1), circuit).

%!  uncertain(+M, ?Key) is nondet.
%   Key is an ordinary predicate that has a probabilistic clause, or calls one that does.
uncertain(M, Key) :-
    memo(M, uncertain(Key), _).

%!  add_probability_rules(+M, +Entries) is det.
%   Once all other rules are there. A model without probabilities gets none.
add_probability_rules(M, Entries) :-
    (   first_place(M, Where)
    ->  forall(memo(M, chosen(Key), _), note_uncertain(M, Key)),
        check_uses(M, Entries),
        add_direct_rule(M, Where),
        findall(Key, memo(M, role(Key), probability), Asked),
        maplist(add_readings(M), Asked),
        add_circuit_rules(M, Where)
    ;   true
    ).

% Impossible evidence is reported there.
first_place(M, Where) :-
    (   memo(M, chosen(_), First)
    ;   memo(M, role(Asked), probability), rule(M, _, Asked, _, First)
    ;   is_problog_program(M), helper(M, query/1, _, First)
    ),
    ( helper(M, evidence/Arity, _, Where), Arity =< 2 -> true ; Where = First ),
    !.

note_uncertain(M, Key) :-
    (   helper(M, Key, _, _), \+ uncertain(M, Key)
    ->  assertz(memo(M, uncertain(Key), true)),
        forall(calls(M, Caller, Key, _, _), note_uncertain(M, Caller))
    ;   true
    ).

check_uses(M, Entries) :-
    forall(( uncertain(M, Key),
             calls(M, Caller, Key, _, Where),
             \+ uncertain(M, Caller),
             \+ memo(M, role(Caller), probability)
           ),
           refuse(model, Where, uncertain_condition(Key))),
    forall(( memo(M, role(Key), chance), member(clause(<=(Head, Value))-place(Where, Names), Entries),
             key(Head, Key), rule(M, _, Key, rule(_, _, _, [], _), _)
           ),
           refuse(model, Where, not_a_probability(Value), Names)),
    forall(( member(directive(table(Spec))-place(Where, _), Entries),
             conjuncts(Spec, Parts), member(Moded, Parts), compound(Moded), key(Moded, Key), uncertain(M, Key)
           ),
           refuse(model, Where, needs_certain("a table with modes", Key))).

add_direct_rule(M, Where) :-
    Head = 'direct probability'(Node),
    key(Head, Key),
    declare_probability(M, Head, prob/1, fail),
    store_rule(M, rule(Head, [], [slot(number, Node, Id)], [slot(Id)], []), Where),
    forall(( uncertain(M, Callee) ; Callee = query/1, defined(M, Callee) ),
           assertz(calls(M, Key, Callee, positive, Where))).

add_readings(M, Key) :-
    once(rule(M, _, Key, _, Where)),
    where_text(Where, Place),
    key(Head, Key),
    [Yes, No] = [slot(atom, 'circuit node'(_), YesId), slot(atom, 'circuit node'(_), NoId)],
    add_unproved(M, Head, [Yes], apply(exp, [apply('log chance', [slot(YesId)])]), Where),
    add_unproved(M, Head, [Yes, No], apply(sigmoid, [apply('log odds', [slot(YesId), slot(NoId), text(Place)])]), Where),
    forall(( member(Callee, [evidence/1, evidence/2]), defined(M, Callee) ),
           assertz(calls(M, Key, Callee, positive, Where))).

add_circuit_rules(M, Where) :-
    Head = 'circuit node'(_),
    key(Head, Key),
    assertz(neural(M, Key)),
    assertz(memo(M, hidden(Key), prob/1)),
    assertz(memo(M, role(Key), circuit)),
    add_unproved(M, Head, [slot(number, _, Id)], slot(Id), Where),
    Edge = [slot(atom, 'circuit node'(_), Outcome), slot(atom, 'circuit node'(_), Child)],
    add_unproved(M, Head, Edge, aggregate(logsumexp, apply(+, [slot(Outcome), slot(Child)])), Where),
    forall(( memo(M, role(Chance), chance), once(rule(M, _, Chance, _, Own)) ),
           (   key(Atom, Chance),
               where_text(Own, Place),
               Value = apply(at, [apply('log outcomes', [slot(Vector), text(Place)]), slot(Position)]),
               add_unproved(M, Head, [slot(atom, Atom, Vector), slot(number, _, Position)], Value, Own)
           )).

% A rule that Prolog never proves.
add_unproved(M, Head, Slots, Value, Where) :-
    store_rule(M, rule(Head, [goal(fail, [])], Slots, [Value], []), Where).

store_rule(M, Rule, Where) :-
    arg(1, Rule, Head),
    key(Head, Key),
    next_number(M, rules, Index),
    assertz(rule(M, Index, Key, Rule, Where)),
    assertz(memo(M, rule_text(Index), "prob(...)")).
