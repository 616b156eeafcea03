:- module(pyneuro_unfolding, [unfolded_body/6]).
:- use_module(library(record)).
:- use_module(['../errors', '../store', '../variables']).
:- use_module('../language/goals').
:- use_module([folds, order, purity, written]).

/** <module> A body as typed steps, with its pure helpers unfolded

pyneuro/ir/steps.py says what each step and each order means, and has an example. As terms, the steps are

    scan(Atom, Use)  ask(Atom, Use)  filter(Test)  compute(Result, Expression)  match(Pattern, Known)
    negate(Steps)  either(Branches, Binds)  call(Kind, Goal, Binds, Reads, Cause, Where)  stuck(Why, Cause, Where)
    top(Count, Keys, Steps, Call)  tally(Folds, Steps, Call)

A goal is stuck for one of three reasons, the worst first:

  - `opaque`: only Prolog can run it, as with a cut.
  - `unbound`: it reads a variable that is free, as `X > 1` may.
  - `open`: it leaves a variable free, as `X = Y` may. It has the same answers if it runs later, so it waits.

early(Step) is an ask or a recursive call whose own bodies are stuck in this mode. It waits too, but if nothing
else can run it is exported as Step: constants may rule those bodies out.

Below, Bound is a term whose variables are ground at that point. A goal's Shared variables are those that
something outside it sees.
*/

% Key and Order are the body's own. Where and Names are those of the clause being unfolded.
% Depth is 0 for the body's own items, 1 for the goals inside them, and so on.
% Unused are variables that no other goal reads. Repeats is true where each solution counts, as in a top step or a sum.
% Sorted is true inside a top step.
:- record scope(module, key, order, where, names, unused, depth=0, repeats=false, sorted=false, unfolded=count(0)).

% Unfolding can grow exponentially.
max_clauses(2000).

%!  unfolded_body(+M, +Kind, +Key, +Mode, +Order, -Body) is nondet.
%   Body is body(Place, Head, Steps, Slots), for each of Key's `rules` or `clauses`.
unfolded_body(M, Kind, Key, Mode, Order, body(place(Where, Names), Head, Steps, Slots)) :-
    written_body(Kind, M, Key, place(Where, Names), Head, Items, Slots),
    given_arguments(Head, Mode, Given),
    other_variables(Items, Head-Slots, Unused),
    make_scope([module(M), key(Key), order(Order), where(Where), names(Names), unused(Unused)], Scope),
    once(( ordered(Order, Items, Scope, Given, Ordered), sequence(Ordered, Scope, Given, [Head|Slots], Steps) )).

ordered(planned, Items, Scope, Bound, Ordered) :-
    scope_module(Scope, M),
    scope_key(Scope, Key),
    ordered_steps(M, Key, Items, Bound, Steps),
    convlist(written_item(Items), Steps, Ordered).
ordered(conditions_first, Items0, Scope, Bound, Ordered) :-
    scope_module(Scope, M),
    exclude(is_also_read(Items0), Items0, Items),
    partition(is_read(M), Items, Reads, Conditions),
    ordered(planned, Reads, Scope, Bound-Conditions, Last),
    append(Conditions, Last, Ordered).

written_item(Items, step(item(Position, _, _, _, _), _, _), Item) :-
    nth1(Position, Items, Item).

is_read(M, atom(Atom, Use)) :-
    ( Use == holds -> key(Atom, Key), neural(M, Key) ; true ).

is_also_read(Items, atom(Atom, holds)) :-
    member(atom(Same, value(_)), Items),
    Same == Atom.

% A variable that is left free, as by the fact `k(a, _)`, gets a value of its own if nothing reads it.
sequence([], Scope, Bound, Wanted, Steps) :-
    scope_unused(Scope, Unused),
    (   member(Term, Wanted), lacks(Term, Bound-Unused, open, Term, Scope, Stuck)
    ->  Steps = [Stuck]
    ;   other_variables(Wanted, Bound, Free),
        maplist(left_free, Free, Steps)
    ).
sequence([First|Others], Scope, Bound, Wanted, [Step|Steps]) :-
    scope_unused(Scope, Unused),
    exclude(is_in_several([First|Others]), Unused, StillUnused),
    set_unused_of_scope(StillUnused, Scope, Inner),
    next_item([First|Others], Inner, Bound, Item, Found),
    final_step(Found, Item, Scope, Bound, Step),
    (   ( Step = stuck(_, _, _) ; Step = either([], _), \+ scope_depth(Scope, 0) )
    ->  Steps = []
    ;   once(( select(Same, [First|Others], Rest), Same == Item )),
        ( Step = tally(_, _, call(_, _, Variables, _, _, _)) -> true ; item_variables(Item, Variables) ),
        term_variables(Bound-Variables, After),
        sequence(Rest, Scope, After, Wanted, Steps)
    ).

left_free(Variable, match(Variable, '$free'(variable))).

is_in_several(Items, Variable) :-
    include(all_in(Variable), Items, [_, _|_]).

% The first item that need not wait, or else the first. No goal that needs its place, or is left to Prolog, passes an open one.
next_item(Items, Scope, Bound, Item, Step) :-
    once(( append(_, [First|Later], Items), is_ready(Scope, Bound, First) ; Items = [First|_], Later = [] )),
    item_step(First, Scope, Bound, Own),
    (   is_open(Own),
        once(( member(Item, Later), is_ready(Scope, Bound, Item), item_step(Item, Scope, Bound, Step), \+ is_open(Step) )),
        \+ left_whole(Step, Scope, _),
        \+ needs_its_place(Step)
    ->  true
    ;   Item = First,
        Step = Own
    ).

% A test in a rule's body waits for its variables. One inside a goal runs where it stands, as in Prolog.
is_ready(Scope, Bound, goal(Goal, Shared)) :-
    scope_depth(Scope, 0),
    !,
    scope_module(Scope, M),
    (   scope_order(Scope, conditions_first), key(Goal, Key), \+ helper(M, Key, _, _), pure_library_goal(Goal, Modes)
    ->  Kind = pure(Modes)
    ;   goal_kind(M, Goal, Shared, Kind)
    ),
    ready(Kind, Bound).
is_ready(_, _, _).

is_open(Step) :-
    \+ needs_its_place(Step),
    ( worst_stuck(Step, stuck(Why, _, _)) -> Why == open ; once(within(Step, early(_))) ).

% The answers of a top step or a tally depend on what is bound, so a goal that has one cannot wait.
worst_stuck(Step, stuck(Why, Cause, Where)) :-
    once(( member(Worst, [opaque, unbound, open]), within(Step, stuck(Worst, Cause, Where)) )),
    ( needs_its_place(Step) -> Why = opaque ; Why = Worst ).

needs_its_place(Step) :-
    once(( within(Step, top(_, _, _, _)) ; within(Step, tally(_, _, _)) )).

within(Step, Step).
within(negate(Steps), Inner) :- member(Step, Steps), within(Step, Inner).
within(top(_, _, Steps, _), Inner) :- member(Step, Steps), within(Step, Inner).
within(tally(_, Steps, _), Inner) :- member(Step, Steps), within(Step, Inner).
within(either(Branches, _), Inner) :- member(branch(_, Steps), Branches), member(Step, Steps), within(Step, Inner).

% In the planned order, an item with a stuck part is a call of Prolog, or is stuck as a whole.
left_whole(Step, Scope, Stuck) :-
    scope_order(Scope, planned),
    scope_depth(Scope, 0),
    worst_stuck(Step, Stuck).

final_step(Found, Item, Scope, Bound, Step) :-
    (   left_whole(Found, Scope, Stuck)
    ->  (   Stuck = stuck(opaque, Cause, Where)
        ->  once(( Item = goal(Goal, _) ; Item = atom(Goal, _) )),
            item_variables(Item, Shared),
            call_step(opaque, Goal, Shared, Scope, Bound, Cause-Where, Step)
        ;   Step = Stuck
        )
    ;   Step = Found
    ).

item_variables(atom(Atom, _), Variables) :- term_variables(Atom, Variables).
item_variables(goal(_, Shared), Shared).

item_step(atom(Atom, Use), Scope, Bound, Step) :-
    scope_module(Scope, M),
    key(Atom, Key),
    (   \+ derived(M, Key) -> Step = scan(Atom, Use)
    ;   is_read(M, atom(Atom, Use)) -> marked_early(ask(Atom, Use), Atom, Scope, Bound, Step)
    ;   term_variables(Atom, Shared), defined(Atom, Shared, Scope, Bound, Step)
    ).
item_step(goal(Goal, Shared), Scope, Bound, Step) :-
    scope_module(Scope, M),
    key(Goal, Key),
    (   helper(M, Key, _, _) -> defined(Goal, Shared, Scope, Bound, Step)
    ;   once(built_in(Goal, Shared, Scope, Bound, Found)), Step = Found
    ).

% The first clause that applies gives the step.
built_in(Goal, Shared, Scope, Bound, Step) :-
    disjuncts(Goal, Goals),
    alternatives(Goals, Shared, Scope, Bound, Step).
built_in(Goal, Shared, Scope, Bound, Step) :-
    if_then_else(Goal, If, Then, Else),
    % Only Prolog has a first answer, so the condition may bind nothing that is used.
    shared_variables(If, Shared-Then, Used),
    (   lacks(Used, Bound, opaque, If, Scope, Step)
    ;   copy_term(Bound-If, Bound-Again),
        ( scope_repeats(Scope, true) -> Holds = (\+ \+ If) ; Holds = If ),
        alternatives([(Holds, Then), (\+ Again, Else)], Shared, Scope, Bound, Step)
    ).
built_in(Goal, Shared, Scope, Bound, Step) :-
    Goal = limit(Count, Ordered),
    scope_sorted(Scope, false),
    subsumes_term(order_by(_, _), Ordered),
    Ordered = order_by(Specs, Inner),
    scope_module(Scope, M),
    \+ helper(M, order_by/2, _, _),
    \+ declared(M, order_by/2),
    sort_keys(Specs, Bound, Keys),
    (   lacks(Count, Bound, opaque, Goal, Scope, Step)
    ;   % Its answers are distinct. Where each solution counts they have all its variables, so none is lost.
        ( scope_repeats(Scope, true) -> term_variables(Goal, Kept) ; Kept = Shared ),
        term_variables(Kept-Keys, Wanted),
        set_scope_fields([repeats(true), sorted(true), unused([])], Scope, Counting),
        inner_steps([Inner], Wanted, Counting, Bound, Steps),
        (   scope_repeats(Scope, true), member(Own, Steps), within(Own, either(Branches, _)),
            ( Branches = [_, _|_] ; \+ all_in(Branches, Goal) )
        ->  stuck(opaque, 'only Prolog can count first solutions that may repeat', [], Scope, Step)
        ;   with_own_call(top(Count, Keys, Steps, Call), Steps, Call, Goal-Kept, Scope, Bound, Step)
        )
    ).
built_in(Goal, Shared, Scope, Bound, Step) :-
    Goal = aggregate_all(Template, Inner, Result),
    folds(Template, Result, Folds),
    other_variables(Result, Bound, Results),
    other_variables(Results, Template-Inner, Apart),
    Apart == Results,
    % A rule's other variables must be bound by the time it ends, which only Prolog checks.
    ( scope_depth(Scope, 0), scope_module(Scope, M), scope_key(Scope, Key), neural(M, Key) -> all_in(Shared, Bound-Results) ; true ),
    ( counts_repeats(Folds) -> Repeats = true ; Repeats = false ),
    set_scope_fields([repeats(Repeats), sorted(false), unused([])], Scope, Counting),
    term_variables(Template, Wanted),
    inner_steps([Inner], Wanted, Counting, Bound, Steps),
    with_own_call(tally(Folds, Steps, Call), Steps, Call, Goal-Results, Scope, Bound, Step).
built_in(A = B, _, Scope, Bound, Step) :-
    (   all_in(A, Bound) -> Step = match(B, A)
    ;   all_in(B, Bound) -> Step = match(A, B)
    ;   lacks(B, Bound, open, A = B, Scope, Step)
    ).
built_in(Goal, Shared, Scope, Bound, Stuck) :-
    needs(Goal, Shared, Bound, Needs),
    lacks(Needs, Bound, unbound, Goal, Scope, Stuck).
built_in(Goal, _, Scope, Bound, negate(Steps)) :-
    negated(Goal, Inner),
    set_scope_fields([repeats(false), sorted(false)], Scope, Testing),
    inner_steps([Inner], [], Testing, Bound, Steps).
built_in(Result is Expression, _, _, _, compute(Result, Expression)).
built_in(dif(A, B), _, _, _, filter(A \== B)).
built_in(Goal, _, _, _, filter(Goal)) :-
    comparison_or_type_test(Goal).
built_in(memberchk(Element, List), Shared, Scope, Bound, Step) :-
    scope_repeats(Scope, true),
    built_in(once(member(Element, List)), Shared, Scope, Bound, Step).
built_in(Goal, Shared, Scope, Bound, Step) :-
    ( Goal = member(Element, List) ; Goal = memberchk(Element, List) ),
    is_list(List),
    ( scope_repeats(Scope, true) ; \+ ground(List) ),
    maplist(equation(Element), List, Equations),
    alternatives(Equations, Shared, Scope, Bound, Step).
built_in(Goal, Shared, Scope, Bound, Step) :-
    pure_library_goal(Goal, _),
    (   scope_repeats(Scope, true)
    ->  \+ may_repeat_answers(Goal), term_variables(Goal, Kept)
    ;   Kept = Shared
    ),
    scope_where(Scope, Where),
    call_step(library, Goal, Kept, Scope, Bound, ''-Where, Step).
built_in(Goal, Shared, Scope, Bound, Step) :-
    scope_order(Scope, planned),
    scope_module(Scope, M),
    predicate_property(M:Goal, imported_from(pyneuro_path_rules)),
    Goal =.. Parts,
    append(Given, [_], Parts),
    all_in(Given, Bound),
    scope_where(Scope, Where),
    call_step(path_rules, Goal, Shared, Scope, Bound, ''-Where, Step).
built_in(Goal, _, Scope, _, Stuck) :-
    key(Goal, Name/Arity),
    stuck(opaque, '~w/~w has no translation', [Name, Arity], Scope, Stuck).

% Found has inner Steps, and a Call of the whole goal for the bindings that they cannot serve.
with_own_call(Found, Steps, Call, Goal-Shared, Scope, Bound, Step) :-
    scope_where(Scope, Where),
    call_step(opaque, Goal, Shared, Scope, Bound, ''-Where, Call),
    (   member(Own, Steps), worst_stuck(Own, stuck(_, Cause, Place)), scope_order(Scope, planned)
    ->  Step = stuck(opaque, Cause, Place)
    ;   Step = Found
    ).

disjuncts(fail, []).
disjuncts(false, []).
disjuncts(true, [true]).
disjuncts({Goal}, [Goal]).
disjuncts((A, B), [(A, B)]).
disjuncts((A ; B), [A, B]) :- \+ subsumes_term((_ -> _), A).

if_then_else((If -> Then ; Else), If, Then, Else).
if_then_else((If -> Then), If, Then, fail).
if_then_else(once(If), If, true, fail).

negated(\+ Goal, Goal).
negated(not(Goal), Goal).
negated(A \= B, A = B).
negated(forall(Condition, Goal), (Condition, \+ Goal)).

equation(A, B, A = B).

% As order_by/2 does, sort by the variables of each term: desc(Now - Then) is desc(Now), desc(Then).
sort_keys(Specs, Bound, Keys) :-
    is_list(Specs),
    Specs \== [],
    phrase(spec_keys(Specs, Bound), Keys).

spec_keys([], _) --> [].
spec_keys([Spec|Specs], Bound) -->
    { nonvar(Spec), Spec =.. [Direction, Term], memberchk(Direction, [asc, desc]), other_variables(Term, Bound, Variables) },
    foldl(directed(Direction), Variables),
    spec_keys(Specs, Bound-Term).

directed(Direction, Variable) --> [ Direction-Variable ].

% What must be ground before Goal runs.
needs(Goal, Shared, _, Shared) :- negated(Goal, _).
needs(_ is Expression, _, _, Expression).
needs(Goal, _, _, Goal) :- comparison_or_type_test(Goal).
needs(Goal, _, Bound, Needs) :- pure_library_goal(Goal, [Needs|Others]), \+ ready(pure(Others), Bound).

call_step(Kind, Goal, Shared, Scope, Bound, Cause-Where, call(Kind, Goal, Binds, Reads, Cause, Where)) :-
    scope_module(Scope, M),
    other_variables(Shared, Bound, Binds),
    translate_goal(M, Goal, _, Calls),
    findall(Key,
            ( member(_-Called, Calls), key(Called, First), ( Key = First ; reaches(M, values, First, Key) ), declared(M, Key) ),
            Found),
    sort(Found, Reads).

alternatives(Goals, Shared, Scope, Bound, Step) :-
    maplist(alternative(Shared, Scope, Bound), Goals, Branches),
    either(Branches, Shared, Bound, Step).

alternative(Shared, Scope, Bound, Goal, branch(Where, Steps)) :-
    scope_where(Scope, Where),
    inner_steps([Goal], Shared, Scope, Bound, Steps).

% A branch that is just one disjunction gives way to that one's branches.
either(Branches, Shared, Bound, either(Flat, Binds)) :-
    maplist(own_branches, Branches, Lists),
    append(Lists, Flat),
    other_variables(Shared, Bound, Binds).

own_branches(Branch, Branches) :-
    ( Branch = branch(_, [either(Inner, _)]) -> Branches = Inner ; Branches = [Branch] ).

% A call of an ordinary predicate, or of a computed input whose value is not read.
defined(Goal, Shared, Scope, Bound, Step) :-
    scope_module(Scope, M),
    scope_where(Scope, Where),
    key(Goal, Key),
    Key = Name/Arity,
    findall(clause(Head, Body, Place), defining_clause(M, Key, _, Head, Body, Place), Clauses),
    max_clauses(Most),
    (   \+ input(M, Key, _, _), \+ as_written(M, Key)
    ->  stuck(opaque, 'a directive changes the clauses or the answers of ~w/~w', [Name, Arity], Scope, Step)
    ;   scope_repeats(Scope, true), \+ unfolds_each_solution(M, Key)
    ->  stuck(opaque, 'only Prolog can count the solutions of ~w/~w', [Name, Arity], Scope, Step)
    ;   Clauses == []
    ->  Step = scan(Goal, holds)
    ;   calls_itself(M, Key), \+ takes_apart(Goal, Scope, Bound)
    ->  call_step(recursive, Goal, Shared, Scope, Bound, ''-Where, Call),
        ( scope_depth(Scope, 0) -> Step = Call ; marked_early(Call, Goal, Scope, Bound, Step) )
    ;   count_unfolded(Scope, Clauses, Count), Count > Most
    ->  stuck(opaque, 'it unfolds to over ~D clauses', [Most], Scope, Step)
    ;   convlist(clause_branch(Goal, Shared, Scope, Bound), Clauses, Unfolded),
        (   ( input(M, Key, _, _) ; written_fact(M, Key, _) )
        ->  Branches = [branch(Where, [scan(Goal, holds)])|Unfolded]
        ;   Branches = Unfolded
        ),
        either(Branches, Shared, Bound, Step)
    ).

% No mode describes an argument such as [X, Y] with Y free, so a recursion over it is unfolded, 40 deep at most.
takes_apart(Goal, Scope, Bound) :-
    scope_order(Scope, conditions_first),
    scope_module(Scope, M),
    key(Goal, Key),
    \+ tabled(M, Key),
    scope_depth(Scope, Depth),
    Depth < 40,
    Goal =.. [_|Arguments],
    once(( member(Argument, Arguments), compound(Argument), \+ all_in(Argument, Bound) )).

marked_early(Found, Atom, Scope, Bound, Step) :-
    scope_module(Scope, M),
    key(Atom, Key),
    Atom =.. [_|Arguments],
    maplist(mode_after(Bound), Arguments, Mode),
    (   scope_order(Scope, conditions_first),
        memberchk(free, Mode),
        memoized(M, needs_more(Key, Mode), Answer, ( needs_more(M, Key, Mode) -> Answer = true ; Answer = false )),
        Answer == true
    ->  Step = early(Found)
    ;   Step = Found
    ).

% An ordinary predicate may be moved only if it is open. Nothing is early in the planned order, which ends the search.
needs_more(M, Key, Mode) :-
    ( neural(M, Key) -> Kind = rules ; Kind = clauses ),
    ( recursive(M, Key) -> Order = planned ; Order = conditions_first ),
    findall(branch(Key, Steps), unfolded_body(M, Kind, Key, Mode, Order, body(_, _, Steps, _)), Branches),
    ( is_open(either(Branches, [])) ; declared(M, Key), worst_stuck(either(Branches, []), _) ).

count_unfolded(Scope, Clauses, Count) :-
    scope_unfolded(Scope, Counter),
    Counter = count(Before),
    length(Clauses, More),
    Count is Before + More,
    nb_setarg(1, Counter, Count).

% Fails if the clause's head cannot match. It binds the clause's variables, and none of the goal's.
clause_branch(Goal, Shared, Outer, Bound, clause(Head, Body, place(Where, Names)), branch(Where, Steps)) :-
    phrase(head_equations(Goal, Head, Goal), Goals, [Body]),
    set_scope_fields([where(Where), names(Names)], Outer, Scope),
    inner_steps(Goals, Shared, Scope, Bound, Steps).

head_equations(Goal, Pattern, Argument) -->
    (   { var(Pattern), \+ all_in(Pattern, Goal) }
    ->  { Pattern = Argument }
    ;   { var(Pattern) ; var(Argument) }
    ->  ( { Pattern == Argument } -> [] ; [ Argument = Pattern ] )
    ;   { Pattern =.. [Name|Patterns], Argument =.. [Name|Arguments] },
        foldl(head_equations(Goal), Patterns, Arguments)
    ).

% Prolog runs inner goals as they are written. The planned order moves them only if they are pure that way,
% and never inside a top step, whose ties follow their order.
inner_steps(Bodies, Shared, Outer, Bound, Steps) :-
    scope_depth(Outer, Depth),
    Deeper is Depth + 1,
    set_depth_of_scope(Deeper, Outer, Scope),
    scope_module(Scope, M),
    foldl(conjuncts, Bodies, Goals, []),
    inner_items(Goals, M, Shared-Bound, Items),
    (   scope_order(Scope, planned), scope_repeats(Scope, false), foldl(is_pure(M), Items, Bound, _)
    ->  ordered(planned, Items, Scope, Bound, Ordered)
    ;   Ordered = Items
    ),
    sequence(Ordered, Scope, Bound, Shared, Steps).

conjuncts(Body) -->
    (   { var(Body) } -> [ call(Body) ]
    ;   { Body = (First, Rest) } -> conjuncts(First), conjuncts(Rest)
    ;   { Body == true } -> []
    ;   [ Body ]
    ).

inner_items([], _, _, []).
inner_items([Goal|Goals], M, Outside, [Item|Items]) :-
    (   key(Goal, Key), declared(M, Key)
    ->  Item = atom(Goal, holds)
    ;   shared_variables(Goal, Outside-Goals, Shared),
        Item = goal(Goal, Shared)
    ),
    inner_items(Goals, M, Outside-Goal, Items).

is_pure(M, atom(Atom, _), Bound, Bound-Atom) :-
    key(Atom, Key),
    once(( neural(M, Key) ; pure_definition(M, Key) )).
is_pure(M, goal(Goal, Shared), Bound, Bound-Shared) :-
    goal_kind(M, Goal, Shared, Kind),
    Kind \== opaque,
    ready(Kind, Bound).

% Term has a free variable, and Stuck says so of Goal.
lacks(Term, Bound, Why, Goal, Scope, Stuck) :-
    other_variables(Term, Bound, [Free|_]),
    scope_names(Scope, Names),
    shown(Free, Names, Variable),
    shown(Goal, Names, Text),
    (   var(Goal)
    ->  stuck(Why, 'nothing binds ~w', [Variable], Scope, Stuck)
    ;   stuck(Why, 'nothing binds ~w in ~w', [Variable, Text], Scope, Stuck)
    ).

stuck(Why, Format, Arguments, Scope, stuck(Why, Cause, Where)) :-
    scope_where(Scope, Where),
    format(string(Cause), Format, Arguments).
