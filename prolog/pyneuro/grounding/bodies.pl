:- module(pyneuro_bodies, [rule_body/6, rule_steps/4, all_atomic/2, in_order/2]).
:- use_module(['../errors', '../store', '../variables']).
:- use_module('../language/goals').
:- use_module([order, slots]).

/** <module> The Prolog body of a rule

A rule has two kinds of body. For `search` it only finds the atoms that hold,
and runs under tabling. For prove(Proof, Depth, Id) its head is ground, each
distinct grounding is one answer, and every slot gets its integer.
*/

%!  rule_body(+M, +Index, +Rule, +Given, +Purpose, -Body) is det.
%   The variables of Given are ground when Body is called.
rule_body(M, Index, Rule, Given, Purpose, Body) :-
    Rule = rule(Head, Items, Slots, _, Names),
    rule(M, Index, Key, _, Where),
    ordered_steps(M, Key, Items, Given, Steps0),
    once(append(Steps, [end(Sure)], Steps0)),
    Context = context(M, Key, place(Where, Names), Purpose),
    phrase(( steps(Steps, Context, Waiting),
             finish_waiting(Waiting, Where, Names),
             ending(Purpose, Context, Index, Head, Steps, Slots, Sure)
           ),
           Goals),
    conjunction(Goals, Body).

%!  rule_steps(+M, ?Atom, ?Index, -Steps) is nondet.
%   Atom is the head of the rule Index. Steps is Written-Goal for each of its items, in the order that they run.
rule_steps(M, Atom, Index, Steps) :-
    key(Atom, Key),
    rule(M, Index, Key, rule(Head, Items, _, _, _), _),
    Atom =.. [_|Arguments],
    maplist(argument_mode, Arguments, Mode),
    given_arguments(Head, Mode, Given),
    ordered_steps(M, Key, Items, Given, Ordered),
    convlist(written_and_goal(M), Ordered, Steps),
    Head = Atom.

written_and_goal(M, step(item(_, Kind, Written, _, _), When, _), Written-Goal) :-
    translate_goal(M, Written, Translated, _),
    ( Kind = test(Needs), When \== now -> Goal = ( ground(Needs) -> Translated ; true ) ; Goal = Translated ).

steps([], _, []) --> [].
steps([step(Item, When, Skipped)|Steps], Context, Waiting) -->
    { Item = item(_, Kind, Written, _, _),
      item_goal(Kind, Item, When, Skipped, Context, Goal)
    },
    (   { Kind = test(Needs), When \== now }
    ->  [ ( ground(Needs) -> Goal, Done = true ; true ) ],
        { Context = context(M, _, _, _),
          Waiting = [waiting(Done, Needs, Goal, Written, M)|Rest]
        }
    ;   [ Goal ],
        { Waiting = Rest }
    ),
    steps(Steps, Context, Rest).

finish_waiting([], _, _) --> !.
finish_waiting(Waiting, Where, Names) -->
    { maplist(arg(1), Waiting, Done) },
    [ ( ground(Done) -> true ; pyneuro_proof:run_waiting(Waiting, Where, Names) ) ].

item_goal(Kind, item(_, _, Atom, _, Use), _, _, context(_, _, _, Purpose), Goal) :-
    memberchk(Kind, [input, derived]),
    !,
    (   Use = value(Id), Purpose \== search
    ->  value_goal(Kind, Atom, Purpose, Id, Goal)
    ;   holds_goal(Atom, Holds),
        ( Kind == derived, Purpose \== search -> in_order(Holds, Goal) ; Goal = Holds )
    ).
item_goal(Kind, item(_, _, Goal, _, _), _, _, _, Goal) :-
    ( Kind == lookup ; Kind = unify(_, _) ),
    !.
item_goal(test(Needs), item(_, _, Written, Variables, _), _, Skipped, Context, Goal) :-
    Context = context(M, _, place(Where, _), _),
    (   cannot_throw(M, Written)
    ->  translate_goal(M, Written, Goal, _)
    ;   own_predicate(Context, (Written -> true), Variables, Test),
        % In Prolog, a goal to the left may have kept a wrong type from this test.
        include(mentions(Needs), Skipped, Guards),
        maplist(item_written, Guards, GuardGoals),
        conjunction(GuardGoals, WrittenGuard),
        translate_goal(M, WrittenGuard, Guard, _),
        Goal = catch(Test, Error, pyneuro_proof:test_threw(Error, M, Guard, Where))
    ).
item_goal(Kind, item(_, _, Written, Variables, _), When, _, Context, Goal) :-
    ( Kind = pure(_) ; Kind == opaque ),
    !,
    Context = context(_, _, place(Where, _), Purpose),
    own_predicate(Context, Written, Variables, Call),
    Located = catch(Call, Error, pyneuro_errors:locate(Error, grounding, Where)),
    (   Kind = pure(Modes), When == now, Purpose \== search, Modes == [[]]
    ->  Answer =.. [answer|Variables],
        Goal = ( findall(Answer, Located, Answers), sort(Answers, Distinct), lists:member(Answer, Distinct) )
    ;   Goal = Located
    ).

%!  in_order(+Tabled, -Goal) is det.
%   Goal has the answers of Tabled in the standard order. A table's own order follows the
%   addresses of its atoms, so sums would round, and dropout fall, differently in each process.
in_order(Tabled, (   ground(Tabled)
                 ->  Tabled
                 ;   findall(Tabled, Tabled, Answers), sort(Answers, Sorted), lists:member(Tabled, Sorted)
                 )).

cannot_throw(M, Goal) :-
    (   Goal = (\+ Inner)
    ->  key(Inner, Key),
        declared(M, Key)
    ;   functor(Goal, Name, 2),
        memberchk(Name, [==, \==, \=, @<, @>, @=<, @>=])
    ).

mentions(Needs, item(_, _, _, Variables, _)) :-
    shared_variables(Needs, Variables, [_|_]).

% A clause of its own hides the goal's local variables, and is compiled once.
own_predicate(context(M, _, place(Where, _), _), Written, Variables, Call) :-
    next_number(M, goals, Number),
    atom_concat('goal ', Number, Name),
    Call =.. [Name|Variables],
    translate_goal(M, Written, Goal, _),
    at(model, Where, assertz(M:(Call :- Goal))).

ending(search, Context, _, Head, _, _, Sure) -->
    must_be_ground(Head, Sure, answer_not_ground(Head), Context),
    { Context = context(M, Key, _, _), Head =.. [_|Arguments], all_atomic(Arguments, Flat) },
    [ ( Flat -> true ; pyneuro_budget:check_size(M, Key, Head) ) ].
ending(prove(Proof, _, Id), Context, Index, Head, Steps, Slots, Sure) -->
    (   { member(step(item(_, Kind, _, _, _), When, _), Steps), may_repeat(Kind, When) }
    ->  { maplist(step_variables, Steps, Variables0),
          other_variables(Variables0, Head, Variables),
          Grounding =.. [grounding, Index, Id|Variables]
        },
        [ pyneuro_proof:first_time(Proof, Grounding) ]
    ;   []
    ),
    slot_goals(Slots, rule(Head, Steps, Sure), Context).

%!  all_atomic(+Arguments, -Test) is det.
%   Test succeeds if none of Arguments is compound or unbound when it runs.
all_atomic(Arguments, Test) :-
    maplist(is_atomic_goal, Arguments, Tests),
    conjunction(Tests, Test).

is_atomic_goal(Argument, Goal) :-
    ( var(Argument) -> Goal = atomic(Argument) ; atomic(Argument) -> Goal = true ; Goal = fail ).

may_repeat(opaque, _).
may_repeat(pure(Modes), When) :-
    ( When \== now -> true ; Modes \== [[]] ).
