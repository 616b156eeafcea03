:- module(pyneuro_order, [ordered_steps/5, mode_after/3, item_written/2, step_variables/2]).
:- use_module('../language/goals').
:- use_module(['../store', '../variables']).
:- use_module(purity).

/** <module> The order in which a rule's items run

Greedy: the next item is one of the first class in priority/3 that has any. An
opaque goal runs after everything to its left, and sees no binding that it
would not see in Prolog. Given X, `h(X) <= x(Y), Y \== X, edge(X, Y)` runs as
edge(X, Y), which is a `join`, then the `test`, then x(Y), by now a `check`.

An item is item(Position, Kind, Goal, Variables, Use), with Kind as in
goal_kind/4, or `input` or `derived`. The state is known(Bound, Sure): after an
opaque goal its variables are likely bound, but not surely ground.
*/

%!  ordered_steps(+M, +Key, +Items, +Given, -Steps) is det.
%   Steps runs a rule of Key when the variables of Given are ground. Each is
%   step(Item, When, Skipped). When is `now`, `maybe` for a test whose needs may
%   not be ground yet, or `late` for an item whose needs nothing binds. Skipped
%   are the items to its left that have not run. The last step is end(Sure).
ordered_steps(M, Key, Items0, Given, Steps) :-
    ordered_steps(M, Key, Items0, Given, [], Steps).

ordered_steps(M, Key, Items0, Given, Assumed, Steps) :-
    foldl(item(M), Items0, Items, 1, _),
    term_variables(Given, Bound),
    steps(Items, context(M, Key, Assumed), known(Bound, Bound), Steps).

%!  item_written(+Item, -Goal) is det.
item_written(item(_, _, Goal, _, _), Goal).

%!  step_variables(+Step, -Variables) is det.
step_variables(step(item(_, _, _, Variables, _), _, _), Variables).

item(M, Written, item(Position, Kind, Goal, Variables, Use), Position, Next) :-
    Next is Position + 1,
    (   Written = atom(Goal, Use)
    ->  term_variables(Goal, Variables),
        key(Goal, Key),
        ( derived(M, Key) -> Kind = derived ; Kind = input )
    ;   Written = goal(Goal, Variables),
        Use = holds,
        goal_kind(M, Goal, Variables, Kind)
    ).

steps([], _, known(_, Sure), [end(Sure)]) :- !.
steps(Items, Context, Known0, [step(Item, When, Left)|Steps]) :-
    ( memberchk(item(_, opaque, _, _, _), Items) -> Free = false ; Free = true ),
    findall(Rank-Position,
            ( append(Before, [Candidate|_], Items),
              Candidate = item(Position, _, _, _, _),
              ( Free == true -> true ; may_run(Candidate, Before, Known0) ),
              rank(Candidate, Context, Known0, Rank)
            ),
            Ranked),
    msort(Ranked, [_-Best|_]),
    Item = item(Best, _, _, _, _),
    once(append(Left, [Item|Right], Items)),
    after(Item, Known0, When, Known),
    append(Left, Right, Rest),
    steps(Rest, Context, Known, Steps).

may_run(item(_, opaque, _, _, _), Before, known(Bound, _)) :-
    !,
    forall(member(item(_, Kind, _, _, _), Before),
           ( Kind = test(Needs), \+ all_in(Needs, Bound) )).
may_run(item(_, _, _, Variables, _), Before, known(_, Sure)) :-
    forall(append(Left, [item(_, opaque, _, Seen, _)|_], Before),
           (   shared_variables(Variables, Seen, Both),
               include(always_binds, Left, Binders),
               all_in(Both, Sure-Binders)
           )).

always_binds(item(_, Kind, _, _, _)) :-
    ( memberchk(Kind, [input, derived, lookup]) -> true ; Kind == pure([[]]) ).

%!  priority(?Class, ?Priority, ?Ties) is nondet.
%   Lower ones run first. Ties go to the `left`; or by `variables`, to the item with
%   more bound ones, then with fewer free ones, then to the left.
priority(test,            0, left).       % a test or `=` that can run: prune at once
priority(check,           1, left).       % a lookup with nothing free: it only prunes
priority(opaque,          2, left).       % as soon as it may, since it holds others up
priority(join,            3, variables).  % a lookup that a bound variable narrows
priority(derived_join,    4, variables).  % the same for a derived atom with finitely many answers
priority(scan,            5, variables).  % a lookup that nothing narrows
priority(derived_check,   6, left).       % a ground derived atom: proved only for what lookups let through
priority(derived_scan,    7, variables).  % a derived atom that must search for its answers
priority(recursive_check, 8, left).       % after any guard that may stop the recursion
priority(not_ready,       9, left).       % it needs a variable that is still free
priority(derived_unbound, 10, left).      % its rules cannot bind its free arguments
priority(waiting_test,    11, left).      % last, as any other item may yet bind what it needs

rank(item(_, Kind, Goal, Variables, _), Context, known(Bound, _), rank(Priority, Tie)) :-
    other_variables(Variables, Bound, Unbound),
    length(Unbound, Free),
    length(Variables, Count),
    Joined is Count - Free,
    class(Kind, Goal, Context, Bound, Joined, Free, Class),
    priority(Class, Priority, Ties),
    (   Ties == variables
    ->  Negated is -Joined, Tie = Negated-Free
    ;   Tie = none
    ).

% Joined and Free count the item's variables that are bound, and that are not.
class(Kind, _, _, Bound, _, _, Class) :-
    \+ ready(Kind, Bound),
    !,
    ( Kind = test(_) -> Class = waiting_test ; Class = not_ready ).
class(test(_), _, _, _, _, _, test) :- !.
class(unify(_, _), _, _, _, _, _, test) :- !.
class(opaque, _, _, _, _, _, opaque) :- !.
class(derived, Atom, Context, Bound, Joined, Free, Class) :-
    !,
    Context = context(M, Caller, _),
    key(Atom, Key),
    (   Free =:= 0
    ->  ( reaches(M, values, Key, Caller) -> Class = recursive_check ; Class = derived_check )
    ;   \+ generates(Context, Atom, Bound) -> Class = derived_unbound
    ;   Joined > 0, finite(M, Key) -> Class = derived_join
    ;   Class = derived_scan
    ).
class(_, _, _, _, Joined, Free, Class) :-
    (   Free =:= 0 -> Class = check
    ;   Joined > 0 -> Class = join
    ;   Class = scan
    ).

after(item(_, Kind, _, Variables, _), known(Bound0, Sure0), When, known(Bound, Sure)) :-
    term_variables(Bound0-Variables, Bound),
    (   ready(Kind, Sure0) -> When = now
    ;   ready(Kind, Bound0) -> When = maybe
    ;   When = late
    ),
    (   When == now, Kind \== opaque
    ->  term_variables(Sure0-Variables, Sure)
    ;   Sure = Sure0
    ).

% Atom can be called with only Bound known: its rules bind the rest themselves.
generates(context(M, _, Assumed), Atom, Bound) :-
    key(Atom, Key),
    Atom =.. [_|Arguments],
    maplist(mode_after(Bound), Arguments, Mode),
    (   memberchk(Key-Mode, Assumed)
    ->  true
    ;   \+ neural(M, Key)
    ->  pure_definition(M, Key)
    ;   % An answer found under an assumption only steers the order, so it is safe to keep.
        memoized(M, generates(Key, Mode), Answer,
                 (   forall(rule(M, _, Key, Rule, _), binds_head(M, Key, Rule, Mode, Assumed))
                 ->  Answer = true
                 ;   Answer = false
                 )),
        Answer == true
    ).

%!  mode_after(+Bound, +Argument, -Mode) is det.
mode_after(Bound, Argument, Mode) :-
    ( all_in(Argument, Bound) -> Mode = bound ; Mode = free ).

binds_head(M, Key, rule(Head, Items, _, _, _), Mode, Assumed0) :-
    given_arguments(Head, Mode, Given),
    Assumed = [Key-Mode|Assumed0],
    ordered_steps(M, Key, Items, Given, Assumed, Steps),
    foldl(runs(context(M, Key, Assumed)), Steps, Given, Bound),
    all_in(Head, Bound).

runs(_, end(_), Bound, Bound).
runs(Context, step(item(_, Kind, Goal, Variables, _), When, _), Bound, [Variables|Bound]) :-
    When \== late,
    (   Kind == derived, \+ all_in(Variables, Bound)
    ->  generates(Context, Goal, Bound)
    ;   true
    ).

% No recursion below Key makes new terms or numbers, so it has finitely many answers.
finite(M, Key) :-
    \+ ( reaches(M, proofs, Key, Below),
         reaches(M, proofs, Below, Below),
         rule(M, _, Below, rule(Head, Items, _, _, _), _),
         (   compound(Head), arg(_, Head, Argument), compound(Argument)
         ;   member(goal(Goal, Shared), Items),
             goal_kind(M, Goal, Shared, Kind),
             \+ ( Kind == lookup ; Kind == pure([[]]) ; Kind = test(_), Goal \= (_ is _) )
         )
       ).
