:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/grounding/order').
:- use_module('../../prolog/pyneuro/grounding/purity').
:- use_module('../../prolog/pyneuro/store').
:- use_module(support).

declarations(":- input(x/1, []). :- input(edge/2). :- input(node/1). :- weight(w, []). ").

with_declarations(Rules, M) :-
    declarations(Declarations),
    string_concat(Declarations, Rules, Text),
    model(Text, M).

% The names of the goals of h's first rule, as they run for a ground head.
order(Rules, Names) :-
    with_declarations(Rules, M),
    once(rule(M, _, h/Arity, rule(Head, Items, _, _, _), _)),
    ordered_steps(M, h/Arity, Items, Head, Steps),
    findall(Name, ( member(step(item(_, _, Goal, _, _), _, _), Steps), functor(Goal, Name, _) ), Names).

kind(Clauses, Goal, Kind) :-
    with_declarations(Clauses, M),
    term_variables(Goal, Shared),
    goal_kind(M, Goal, Shared, Kind).

:- begin_tests(order).

test(edge_before_value, Names == [edge, x]) :-
    order("h(X) <= w * x(Y), edge(X, Y).", Names).
test(test_waits, Names == [edge, \==, x]) :-
    order("h(X) <= X \\== Y, x(Y), edge(X, Y).", Names).
test(guard_before_recursion, Names == [is, g, h]) :-
    order("h(T) <= h(S), S is T - 1, g(T).  g(T) <= x(T).", Names).
test(opaque_goal_keeps_its_view, Names == [first, edge]) :-
    order("first(Y) :- node(Y), !.  h(X) <= first(Y), edge(X, Y).", Names).
test(lookup_passes_an_opaque_goal_that_cannot_tell, Names == [edge, x, first]) :-
    order("first(Y) :- node(Y), !.  h(X) <= x(Y), first(Y), edge(X, Y).", Names).
test(member_waits_for_its_list, Names == [member, x]) :-
    order("h(L) <= x(Y), member(Y, L).", Names).
test(caller_binds_what_the_callee_cannot, Names == [node, g]) :-
    order("h(X) <= g(X, Y), node(Y).  g(X, _) <= x(X).", Names).

:- end_tests(order).

:- begin_tests(purity).

test(facts, Kind == lookup) :-
    kind("layer(1, 0). layer(2, 1).", layer(_, _), Kind).
test(repeated_facts, Kind == pure([[]])) :-
    kind("layer(1, 0). layer(1, 0).", layer(_, _), Kind).
test(disjunction, Kind == pure([[]])) :-
    kind("linked(A, B) :- edge(A, B) ; edge(B, A).", linked(_, _), Kind).
test(unbound_head, Kind == opaque) :-
    kind("any(_).", any(_), Kind).
test(early_test, Kind == opaque) :-
    kind("other(A, B) :- A \\== B, edge(A, B).", other(_, _), Kind).
test(recursion, Kind == opaque) :-
    kind("path(A, B) :- edge(A, B) ; edge(A, C), path(C, B).", path(_, _), Kind).
test(tabled_recursion, Kind == pure([[]])) :-
    kind(":- table path/2. path(A, B) :- edge(A, B) ; edge(A, C), path(C, B).", path(_, _), Kind).

:- end_tests(purity).
