:- module(pyneuro_rules, [add_rule/4]).
:- use_module(['../../pyneuro', '../errors', '../store', '../variables']).
:- use_module([expressions, goals, source]).

/** <module> From a rule's text to its items, slots and values

The *items* are what must hold, in the order written:

  - atom(Atom, Use): an input or neural atom. Use is `holds`, or value(Id).
  - goal(Goal, Shared): any other condition, and its non-local variables.

The *slots* are what each grounding hands to the values, one integer each:
slot(Kind, Term, Id), where Kind is atom, optional, weight or number.

`sum(E for Goal)` becomes a hidden predicate with the one rule `{Goal}, sum(E)`,
over the variables that it shares with its rule, which reads it as optional.
So does `prob(Goal)`, as probabilities.pl tells.
*/

% Python walks expressions by recursion.
max_value_nesting(200).
% Ordering them takes more than quadratic time.
max_items(1000).

%!  add_rule(+M, +Head, +Body, +Place) is det.
add_rule(M, Head, Body, Place) :-
    conjuncts(Body, Written),
    Place = place(Where, Names),
    max_value_nesting(Limit),
    forall(( member(Item, Written), is_value(M, Item) ), check_nesting(Item, Limit, model, Where)),
    maplist(without_scopes(M), Written, Outside),
    Context = context(M, Place, Head-Outside),
    phrase(body(Written, Context, Values), Described),
    partition(subsumes_term(last(_)), Described, Wrapped, Earlier),
    maplist(arg(1), Wrapped, Last),
    append(Earlier, Last, Parts0),
    check_item_count(Parts0, Where),
    foldl(share_slot, Parts0, [], Reversed),
    reverse(Reversed, Parts),
    include(subsumes_term(slot(_, _, _)), Parts, Slots),
    items(Parts, M, [Head], Items),
    maplist(check_aggregated(Head, Slots, Place), Values),
    pairs_values(Values, Expressions),
    key(Head, Key),
    forall(( member(Part, Parts), part_calls(Part, M, Calls) ), note_calls(M, Key, Calls, Where)),
    shown((Head <= Body), Names, Text),
    next_number(M, rules, Index),
    assertz(rule(M, Index, Key, rule(Head, Items, Slots, Expressions, Names), Where)),
    assertz(memo(M, rule_text(Index), Text)),
    forall(member(scope(Hidden, Inner), Parts), add_rule(M, Hidden, Inner, Place)).

check_item_count(Parts, Where) :-
    aggregate_all(count, ( member(Part, Parts), memberchk(Part, [slot(atom, _, _), holds(_), goal(_)]) ), Count),
    max_items(Limit),
    (   Count =< Limit -> true ; refuse(model, Where, too_many_items(Limit)) ).

body([], _, []) --> [].
body([Item|Items], Context, Values) -->
    { Context = context(M, _, _) },
    (   { is_value(M, Item) }
    ->  expression(Context, outside, Item, Expression),
        { Values = [Item-Expression|Rest] }
    ;   condition(Context, body, Item),
        { Values = Rest }
    ),
    body(Items, Context, Rest).

condition(Context, Position, Goal) -->
    { Context = context(M, Place, _) },
    (   { callable(Goal), key(Goal, Key), declared(M, Key) }
    ->  [ holds(Goal) ]
    ;   { nonvar(Goal), Goal = {Inner}, conjuncts(Inner, Goals) }
    ->  foldl(condition(Context, asked), Goals)
    ;   { check_condition(Goal, M, Place, Position) },
        [ goal(Goal) ]
    ).

% Position is body, branch (inside ; or ->) or asked (where atoms only ask if they hold).
check_condition(Goal, M, Place, Position) :-
    Place = place(Where, Names),
    (   Goal == !
    ->  refuse(model, Where, cut)
    ;   is_value(M, Goal), Position == branch
    ->  refuse(model, Where, value_in_branch(Goal), Names)
    ;   is_value(M, Goal), \+ ( callable(Goal), key(Goal, Key), valued(M, Key) )
    ->  refuse(model, Where, value_in_condition(Goal), Names)
    ;   \+ callable(Goal)
    ->  refuse(model, Where, not_a_value(Goal), Names)
    ;   ( Goal = (A ; B) ; Goal = (A -> B) ; Goal = (A *-> B) ; Goal = (A, B) )
    ->  ( Position == asked -> Inner = asked ; Inner = branch ),
        check_condition(A, M, Place, Inner),
        check_condition(B, M, Place, Inner)
    ;   ( Goal = (\+ A) ; Goal = {A} )
    ->  check_condition(A, M, Place, asked)
    ;   true
    ).

% An atom that is read twice is one slot.
share_slot(Part, Seen, Parts) :-
    (   Part = slot(Kind, Term, Id),
        member(slot(Kind, Earlier, Known), Seen),
        Earlier == Term
    ->  Id = Known,
        Parts = Seen
    ;   Parts = [Part|Seen]
    ).

items([], _, _, []).
items([Part|Parts], M, Before, Items) :-
    (   Part = slot(atom, Atom, Id) -> Items = [atom(Atom, value(Id))|Rest]
    ;   Part = holds(Atom) -> Items = [atom(Atom, holds)|Rest]
    ;   Part = goal(Goal)
    ->  (   has_scope(M, Goal)
        ->  exclude(subsumes_term(scope(_, _)), Parts, After),
            shared_variables(Goal, Before-After, Shared)
        ;   term_variables(Goal, Shared)
        ),
        Items = [goal(Goal, Shared)|Rest]
    ;   Items = Rest
    ),
    (   Part = scope(_, _) -> Seen = Before ; Seen = [Part|Before] ),
    items(Parts, M, Seen, Rest).

% Control constructs, findall/3 and its kin keep their own variables.
has_scope(M, Goal) :-
    key(Goal, Key),
    \+ helper(M, Key, _, _),
    Key \= call/_,
    goal_arguments(M, Goal, [_|_]).

check_aggregated(Head, Slots, place(Where, Names), Written-Expression) :-
    (   sub_term(Part, Expression),
        subsumes_term(aggregate(_, _), Part),
        outer_slot(Expression, Id),
        member(slot(_, Term, Same), Slots),
        Same == Id,
        other_variables(Term, Head, [Variable|_])
    ->  refuse(model, Where, outside_aggregator(Variable, Written), Names)
    ;   true
    ).

outer_slot(slot(Id), Id).
outer_slot(apply(_, Arguments), Id) :-
    member(Argument, Arguments),
    outer_slot(Argument, Id).

part_calls(slot(atom, Atom, _), _, [positive-Atom]).
part_calls(slot(optional, Atom, _), _, [optional-Atom]).
part_calls(holds(Atom), _, [positive-Atom]).
part_calls(goal(Goal), M, Calls) :-
    translate_goal(M, Goal, _, Calls).
