:- module(pyneuro_unfolding, [rule_steps/7, clause_steps/7, defining_clause/6, written_fact/3]).
:- use_module('../errors').
:- use_module('../language/goals').
:- use_module('../store').
:- use_module('../variables').
:- use_module(order).
:- use_module(purity).

/** <module> A body as typed steps, with its pure helpers unfolded

pyneuro/ir/steps.py says what each step means, and has an example. As terms, they are

    scan(Atom, Use)  ask(Atom, Use)  filter(Test)  compute(Result, Expression)  match(Pattern, Known)
    negate(Steps)  either(Branches, Binds)  call(Kind, Goal, Binds, Reads, Cause, Where)  stuck(Cause, Where)

Below, Bound is a term whose variables are ground at that point, and a goal's Shared variables are those that
something outside it sees. What cannot be unfolded throws cannot(Why, Where), where Why is stuck(Text),
opaque(Text) or recursive(Key). The goal of the body that led there then becomes a call, or is stuck.
*/

% Unfolding can grow exponentially.
max_clauses(2000).

%!  rule_steps(+M, +Key, +Place, +Items, +Given, +Wanted, -Steps) is det.
%   Steps runs the Items of a rule of Key when Given is ground, and binds the variables of Wanted.
rule_steps(M, Key, Place, Items, Given, Wanted, Steps) :-
    body_steps(scope(M, Key, Place, [], count(0)), Items, Given, Wanted, Steps).

%!  clause_steps(+M, +Key, +Place, +Goal, +Given, +Wanted, -Steps) is det.
%   The same for the body of a clause, which is unfolded whole or is one call.
clause_steps(M, Key, Place, Goal, Given, Wanted, Steps) :-
    shared_variables(Goal, Wanted, Shared),
    body_steps(scope(M, Key, Place, [], count(0)), [goal({Goal}, Shared)], Given, Wanted, Steps).

body_steps(Scope, Items, Given, Wanted, Steps) :-
    in_order(Scope, Items, Given, Ordered),
    phrase(outer_items(Ordered, Scope, Given, Wanted), Steps).

outer_items([], Scope, Bound, Wanted) -->
    (   { catch(require_bound(Scope, Wanted, Bound, none), cannot(stuck(Cause), Where), true), nonvar(Cause) }
    ->  [ stuck(Cause, Where) ]
    ;   []
    ).
outer_items([First|Others], Scope, Bound, Wanted) -->
    { next_item([First|Others], Scope, Bound, Item, Rest),
      catch(phrase(item(Item, Scope, Bound), Steps), cannot(Why, Where), left_to_prolog(Why, Where, Item, Scope, Bound, Steps))
    },
    Steps,
    (   { Steps = [stuck(_, _)] }
    ->  []
    ;   { item_variables(Item, Variables) },
        outer_items(Rest, Scope, Bound-Variables, Wanted)
    ).

left_to_prolog(stuck(Cause), Where, _, _, _, [stuck(Cause, Where)]).
left_to_prolog(opaque(Cause), Where, Item, Scope, Bound, [Call]) :-
    arg(1, Item, Goal),
    item_variables(Item, Shared),
    call_step(opaque, Goal, Shared, Scope, Bound, Cause, Where, Call).

call_step(Kind, Goal, Shared, scope(M, _, _, _, _), Bound, Cause, Where, call(Kind, Goal, Binds, Reads, Cause, Where)) :-
    other_variables(Shared, Bound, Binds),
    translate_goal(M, Goal, _, Calls),
    findall(Key,
            ( member(_-Called, Calls),
              key(Called, First),
              ( Key = First ; reaches(M, values, First, Key) ),
              declared(M, Key)
            ),
            Found),
    sort(Found, Reads).

item_variables(atom(Atom, _), Variables) :- term_variables(Atom, Variables).
item_variables(goal(_, Shared), Shared).

in_order(scope(M, Key, _, _, _), Items, Given, Ordered) :-
    ordered_steps(M, Key, Items, Given, Steps),
    convlist(written_item(Items), Steps, Ordered).

written_item(Items, step(item(Position, _, _, _, _), _, _), Item) :-
    nth1(Position, Items, Item).

% A test that order.pl could not place waits, as it does when Prolog runs the rule.
next_item(Items, scope(M, _, _, _, _), Bound, Item, Rest) :-
    (   select(Item, Items, Rest), is_ready(Item, M, Bound) -> true ; Items = [Item|Rest] ).

is_ready(atom(_, _), _, _).
is_ready(goal(Goal, Shared), M, Bound) :-
    goal_kind(M, Goal, Shared, Kind),
    ready(Kind, Bound).

item(atom(Atom, Use), Scope, Bound) -->
    { Scope = scope(M, _, _, _, _), key(Atom, Key) },
    (   { \+ derived(M, Key) }
    ->  [ scan(Atom, Use) ]
    ;   { neural(M, Key) ; Use \== holds }
    ->  [ ask(Atom, Use) ]
    ;   { term_variables(Atom, Shared) },
        defined(Atom, Shared, Scope, Bound)
    ).
item(goal(Goal, Shared), Scope, Bound) -->
    { Scope = scope(M, _, _, _, _) },
    (   { \+ callable(Goal) }
    ->  { cannot(Scope, opaque, 'a goal is a variable', []) }
    ;   { key(Goal, Key), helper(M, Key, _, _) }
    ->  defined(Goal, Shared, Scope, Bound)
    ;   built_in(Goal, Shared, Scope, Bound)
    ).

built_in(true, _, _, _) --> !.
built_in(Goal, Shared, _, Bound) -->
    { memberchk(Goal, [fail, false]) },
    !,
    { other_variables(Shared, Bound, Binds) },
    [ either([], Binds) ].
built_in({Goal}, Shared, Scope, Bound) -->
    !,
    alternatives([Goal], Shared, Scope, Bound).
built_in((A, B), Shared, Scope, Bound) -->
    !,
    alternatives([(A, B)], Shared, Scope, Bound).
built_in((Left ; Else), Shared, Scope, Bound) -->
    { nonvar(Left), Left = (If -> Then) },
    !,
    % No back end but Prolog has a first answer, so the condition may bind nothing that is used.
    { shared_variables(If, Shared-Then, Used),
      catch(require_bound(Scope, Used, Bound, If), cannot(stuck(Cause), Where), throw(cannot(opaque(Cause), Where))),
      copy_term(Bound-If, Bound-Again)
    },
    alternatives([(If, Then), (\+ Again, Else)], Shared, Scope, Bound).
built_in((A ; B), Shared, Scope, Bound) -->
    { \+ subsumes_term((_ *-> _), A) },
    !,
    alternatives([A, B], Shared, Scope, Bound).
built_in((If -> Then), Shared, Scope, Bound) -->
    !,
    built_in((If -> Then ; fail), Shared, Scope, Bound).
built_in(once(Goal), Shared, Scope, Bound) -->
    !,
    built_in((Goal -> true ; fail), Shared, Scope, Bound).
built_in(Goal, Shared, Scope, Bound) -->
    { negated(Goal, Inner) },
    !,
    { require_bound(Scope, Shared, Bound, Goal),
      conjunction_steps([], Inner, [], Scope, Bound, Steps)
    },
    [ negate(Steps) ].
built_in(A = B, _, Scope, Bound) -->
    !,
    (   { all_in(A, Bound) }
    ->  [ match(B, A) ]
    ;   { require_bound(Scope, B, Bound, A = B) },
        [ match(A, B) ]
    ).
built_in(Result is Expression, _, Scope, Bound) -->
    !,
    { require_bound(Scope, Expression, Bound, Result is Expression) },
    [ compute(Result, Expression) ].
built_in(Goal, _, Scope, Bound) -->
    { key(Goal, Key), comparison_or_type_test(Key) },
    !,
    { require_bound(Scope, Goal, Bound, Goal),
      ( Goal = dif(A, B) -> Test = (A \== B) ; Test = Goal )
    },
    [ filter(Test) ].
built_in(Goal, Shared, Scope, Bound) -->
    { ( Goal = member(Element, List) ; Goal = memberchk(Element, List), all_in(Element, Bound) ),
      is_list(List),
      \+ ground(List)
    },
    !,
    { require_bound(Scope, List, Bound, Goal), maplist(equation(Element), List, Equations) },
    alternatives(Equations, Shared, Scope, Bound).
built_in(Goal, Shared, Scope, Bound) -->
    { pure_library_goal(Goal, Modes) },
    !,
    { (   ready(pure(Modes), Bound) -> true ; Modes = [Needs|_], require_bound(Scope, Needs, Bound, Goal) ),
      Scope = scope(_, _, place(Where, _), _, _),
      call_step(library, Goal, Shared, Scope, Bound, '', Where, Call)
    },
    [ Call ].
built_in(Goal, _, Scope, _) -->
    { key(Goal, Name/Arity), cannot(Scope, opaque, '~w/~w has no translation', [Name, Arity]) }.

negated(\+ Goal, Goal).
negated(not(Goal), Goal).
negated(A \= B, A = B).
negated(forall(Condition, Goal), (Condition, \+ Goal)).

equation(A, B, A = B).

alternatives(Goals, Shared, Scope, Bound) -->
    { Scope = scope(_, _, place(Where, _), _, _),
      maplist(alternative(Where, Shared, Scope, Bound), Goals, Branches),
      other_variables(Shared, Bound, Binds)
    },
    [ either(Branches, Binds) ].

alternative(Where, Shared, Scope, Bound, Goal, branch(Where, Steps)) :-
    conjunction_steps([], Goal, Shared, Scope, Bound, Steps).

% A call of an ordinary predicate, or of a computed input whose value is not read.
defined(Goal, Shared, Scope, Bound) -->
    { Scope = scope(M, _, place(Where, _), Callers, _), key(Goal, Key) },
    (   { memberchk(Key, Callers) }
    ->  { throw(cannot(recursive(Key), Where)) }
    ;   { \+ input(M, Key, _, _), \+ as_written(M, Key) }
    ->  { Key = Name/Arity, cannot(Scope, opaque, 'a directive changes the clauses or the answers of ~w/~w', [Name, Arity]) }
    ;   { \+ defining_clause(M, Key, _, _, _, _) }
    ->  [ scan(Goal, holds) ]
    ;   { catch(unfolded(Goal, Shared, Scope, Bound, Step),
                cannot(recursive(Key), _),
                call_step(recursive, Goal, Shared, Scope, Bound, '', Where, Step))
        },
        [ Step ]
    ).

unfolded(Goal, Shared, Scope, Bound, either(Branches, Binds)) :-
    Scope = scope(M, _, place(Where, _), _, _),
    key(Goal, Key),
    findall(clause(Head, Body, Place), defining_clause(M, Key, _, Head, Body, Place), Clauses),
    convlist(clause_branch(Goal, Shared, Scope, Bound), Clauses, Unfolded),
    (   ( input(M, Key, _, _) ; written_fact(M, Key, _) )
    ->  Branches = [branch(Where, [scan(Goal, holds)])|Unfolded]
    ;   Branches = Unfolded
    ),
    other_variables(Shared, Bound, Binds).

% Fails if the clause's head cannot match. It binds the clause's variables, and none of the goal's.
clause_branch(Goal, Shared, Scope, Bound, clause(Head, Body, Place), branch(Where, Steps)) :-
    Scope = scope(M, Caller, _, Callers, Counter),
    Place = place(Where, _),
    count_clause(Scope),
    key(Goal, Key),
    phrase(head_equations(Head, Goal, Goal), Equations),
    conjunction_steps(Equations, Body, Shared, scope(M, Caller, Place, [Key|Callers], Counter), Bound, Steps).

count_clause(Scope) :-
    Scope = scope(_, _, _, _, Counter),
    Counter = count(Count),
    max_clauses(Most),
    (   Count < Most
    ->  Next is Count + 1,
        nb_setarg(1, Counter, Next)
    ;   cannot(Scope, opaque, 'it unfolds to over ~D clauses', [Most])
    ).

head_equations(Pattern, Argument, Goal) -->
    (   { var(Pattern), \+ all_in(Pattern, Goal) }
    ->  { Pattern = Argument }
    ;   { var(Pattern) ; var(Argument) }
    ->  ( { Pattern == Argument } -> [] ; [ Argument = Pattern ] )
    ;   { Pattern =.. [Name|Patterns], Argument =.. [Other|Arguments], Name == Other, same_length(Patterns, Arguments) },
        each_equation(Patterns, Arguments, Goal)
    ).

each_equation([], [], _) --> [].
each_equation([Pattern|Patterns], [Argument|Arguments], Goal) -->
    head_equations(Pattern, Argument, Goal),
    each_equation(Patterns, Arguments, Goal).

% Prolog runs these goals as they are written. They may be reordered only if that gives each what it needs.
conjunction_steps(Equations, Body, Shared, Scope, Bound, Steps) :-
    Scope = scope(M, _, _, _, _),
    phrase(conjuncts(Body), Goals),
    append(Equations, Goals, All),
    items(All, [], M, Shared-Bound, Items),
    check_written_order(Items, [], Scope, Bound),
    in_order(Scope, Items, Bound, Ordered),
    phrase(inner_items(Ordered, Scope, Bound, Shared), Steps).

conjuncts(Body) -->
    (   { nonvar(Body), Body = (First, Rest) } -> conjuncts(First), conjuncts(Rest) ; [ Body ] ).

items([], _, _, _, []).
items([Goal|Goals], Before, M, Outside, [Item|Items]) :-
    (   callable(Goal), key(Goal, Key), declared(M, Key)
    ->  Item = atom(Goal, holds)
    ;   shared_variables(Goal, Outside-Before-Goals, Shared),
        Item = goal(Goal, Shared)
    ),
    items(Goals, [Goal|Before], M, Outside, Items).

% Waiting are the equations so far that had neither side bound.
check_written_order([], _, _, _).
check_written_order([Item|Items], Waiting0, Scope, Bound0) :-
    Scope = scope(M, _, _, _, _),
    (   Item = goal(Goal, _), subsumes_term(_ = _, Goal)
    ->  settled([Goal|Waiting0], Bound0, Waiting, Bound)
    ;   ( is_ready(Item, M, Bound0) -> true ; phrase(item(Item, Scope, Bound0), _) ),
        item_variables(Item, Variables),
        settled(Waiting0, Bound0-Variables, Waiting, Bound)
    ),
    check_written_order(Items, Waiting, Scope, Bound).

settled(Equations, Bound0, Waiting, Bound) :-
    (   select(A = B, Equations, Rest), ready(unify(A, B), Bound0)
    ->  settled(Rest, Bound0-A-B, Waiting, Bound)
    ;   Waiting = Equations,
        Bound = Bound0
    ).

inner_items([], Scope, Bound, Shared) -->
    { require_bound(Scope, Shared, Bound, none) }.
inner_items([First|Others], Scope, Bound, Shared) -->
    { next_item([First|Others], Scope, Bound, Item, Rest), item_variables(Item, Variables) },
    item(Item, Scope, Bound),
    (   { Item = goal(Goal, _), ( Goal == fail ; Goal == false ) }
    ->  []
    ;   inner_items(Rest, Scope, Bound-Variables, Shared)
    ).

require_bound(Scope, Term, Bound, Goal) :-
    (   other_variables(Term, Bound, [Free|_])
    ->  Scope = scope(_, _, place(_, Names), _, _),
        shown(Free, Names, Variable),
        ( Goal == none -> In = "" ; shown(Goal, Names, Text), string_concat(" in ", Text, In) ),
        cannot(Scope, stuck, 'nothing binds ~w~w', [Variable, In])
    ;   true
    ).

cannot(scope(_, _, place(Where, _), _, _), Kind, Format, Arguments) :-
    format(string(Cause), Format, Arguments),
    Why =.. [Kind, Cause],
    throw(cannot(Why, Where)).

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
