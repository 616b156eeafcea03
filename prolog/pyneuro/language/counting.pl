:- module(pyneuro_counting, [counted_uses/3]).
:- use_module(['../errors', '../store', '../variables']).
:- use_module([expressions, goals]).

/** <module> Where a model counts an input's facts, for pyneuro/language/equal_rows.py

A *count* is a sum, a mean or the like: a rule's aggregator, or a goal such as
findall/3. It reaches an input directly, or through predicates that hand each
of the input's facts on. A predicate that leaves an argument out, as in
`buyer(C) :- buy(C, _)`, only asks whether there is a fact.
*/

%!  counted_uses(+M, +Keys, -Uses) is det.
%   Uses has [Key, Place, Kind, Group, Arguments, Constants, Others] for each counted atom of Keys.
%   Kind is `mean` if it would make no difference to count all the facts twice, else `sum`.
%   The variables in Group are the same throughout one count. A variable is a number, and Arguments
%   has a list of them for each argument. Constants has [Position, Constant], counting from 0.
%   Others has [Key, Arguments] for the goals joined with the atom.
counted_uses(M, Keys, Uses) :-
    findall(Key, ( input(M, Key, _, _), key_text(Key, Text), memberchk(Text, Keys) ), Inputs),
    findall(Use, distinct(Use, counted_use(M, Inputs, Use)), Uses).

counted_use(M, Inputs, [Text, Place, Kind, Numbers, Arguments, Constants, Others]) :-
    count(M, Where, Counts, Group, Answers, Body),
    empty_nb_set(Seen),
    reached(Body, Answers, search(M, Inputs, Group, Seen), Atom, Joined, Route),
    ( Counts == mean, Route == only -> Kind = mean ; Kind = sum ),
    term_variables(Group-Atom-Joined, Variables),
    numbers(Variables, Group, Numbers),
    exported_goal(Variables, Atom, [Text, Arguments]),
    Atom =.. [_|Terms],
    findall([Position, Term], ( nth0(Position, Terms, Term), ( atom(Term) ; integer(Term) ) ), Constants),
    maplist(exported_goal(Variables), Joined, Others),
    where_text(Where, Place).

exported_goal(Variables, Goal, [Text, Arguments]) :-
    Goal =.. [_|Terms],
    key(Goal, Key),
    key_text(Key, Text),
    maplist(numbers(Variables), Terms, Arguments).

numbers(Variables, Term, Numbers) :-
    term_variables(Term, Own),
    findall(Number, ( member(Variable, Own), nth0(Number, Variables, Other), Other == Variable ), Numbers).

% Body is counted for each binding of Group. Answers is set(Term) if those that agree in Term are one, else bag.
count(M, Where, Kind, Head, set(Head-Shared), Body) :-
    rule(M, _, _, rule(Head, Items, Slots, Values, _), Where),
    findall(Each, ( member(Value, Values), aggregated(M, Value, Head, Slots, Each) ), Kinds),
    ( memberchk(sum, Kinds) -> Kind = sum ; memberchk(mean, Kinds), Kind = mean ),
    maplist(shared_part, Items, Shared),
    written_body(Items, Slots, Body).
count(M, Where, sum, Group, bag, Inner) :-
    definition(M, Head, Body, Where),
    sub_term(Goal, Body),
    compound(Goal),
    collects(Goal, Inner, Result),
    \+ only_as_set(Result, Head, Body),
    term_variables(Goal, Variables),
    include(occurs_outside(Goal, Head-Body), Variables, Group).

aggregated(M, Value, Head, Slots, Kind) :-
    (   sub_term(Part, Value), subsumes_term(aggregate(_, _), Part)
    ->  sub_term(Inner, Value),
        nonvar(Inner),
        ( Inner = aggregate(Name, _) -> aggregator(M, Name, Kind) ; Inner = attend(_), Kind = sum )
    ;   member(slot(_, Term, Id), Slots),
        contains_var(Id, Value),
        \+ all_in(Term, Head)
    ->  Kind = mean
    ).

shared_part(atom(Atom, _), Atom).
shared_part(goal(_, Shared), Shared).

collects(findall(_, Goal, List), Goal, List).
collects(findall(_, Goal, List, _), Goal, List).
collects(bagof(_, Goal, List), Goal, List).
collects(aggregate_all(How, Goal, Result), Goal, Result) :- counts(How).
collects(aggregate(How, Goal, Result), Goal, Result) :- counts(How).

counts(How) :-
    sub_term(Part, How),
    nonvar(Part),
    memberchk(Part, [count, sum(_), bag(_)]),
    !.

% All that the clause does with the collected list is something that repeats cannot change.
only_as_set(List, Head, Body) :-
    var(List),
    aggregate_all(count, ( sub_term(Goal, Body), compound(Goal), set_use(Goal, Used), Used == List ), Uses),
    occurrences_of_var(List, Head-Body, Count),
    Count =:= Uses + 1.

set_use(sort(List, _), List).
set_use(list_to_set(List, _), List).
set_use(list_to_ord_set(List, _), List).
set_use(max_list(List, _), List).
set_use(min_list(List, _), List).
set_use(max_member(_, List), List).
set_use(min_member(_, List), List).
set_use(memberchk(_, List), List).

occurs_outside(Goal, Clause, Variable) :-
    occurrences_of_var(Variable, Goal, Inside),
    occurrences_of_var(Variable, Clause, All),
    All > Inside.

definition(M, Head, Body, Where) :-
    (   helper(M, _, clause(Head, Body, _), Where)
    ;   computed(M, _, clause(Value, Head, Given, _), Where), Body = (Given, _ = Value)
    ;   rule(M, _, _, rule(Head, Items, Slots, _, _), Where), written_body(Items, Slots, Body)
    ).

% Each fact of the input Atom gives Body an answer of its own, with the goals in Joined.
% Route is `only`, or `one_of` if Body may have answers that do not come from Atom.
reached(Body, Answers, Search, Atom, Joined, Route) :-
    phrase(conjuncts(Body), Written),
    after_last_cut(Written, Goals),
    select(Goal, Goals, Beside),
    (   branches(Goal, Branches)
    ->  member(Branch, Branches),
        reached(Branch, Answers, Search, Atom, Inner, _),
        Route = one_of
    ;   keeps_apart(Answers, Goal, Beside),
        called(Goal, Answers, Search, Atom, Inner, Route)
    ),
    append(Beside, Inner, Joined).

conjuncts(Goal) -->
    (   { \+ callable(Goal) } -> []
    ;   { Goal = (First, Rest) } -> conjuncts(First), conjuncts(Rest)
    ;   { Goal = {Inner} ; Goal = _^Inner ; Goal = call(Inner) } -> conjuncts(Inner)
    ;   [ Goal ]
    ).

after_last_cut(Goals, After) :-
    ( append(_, [!|Rest], Goals) -> after_last_cut(Rest, After) ; After = Goals ).

branches((Either ; Or), [Either, Or]).
branches((_ -> Then), [Then]).
branches((If *-> Then), [(If, Then)]).

% Each variable of Goal is in the answer, or is joined to something else that is.
keeps_apart(bag, _, _).
keeps_apart(set(Answer), Goal, Beside) :-
    (   all_in(Goal, Answer)
    ->  true
    ;   other_variables(Answer, Goal, Results),
        joined_to(Results, Answer, Beside, Sources),
        all_in(Goal, Answer-Sources)
    ).
keeps_apart(atoms(Head, Slots), Goal, Beside) :-     % a neural rule makes one atom of each fact
    all_in(Head, Goal),
    keeps_apart(set(Head-Slots), Goal, Beside).

joined_to(Known, Answer, Goals, All) :-
    (   select(Goal, Goals, Rest),
        shared_variables(Goal, Known, [_|_])
    ->  other_variables(Goal, Answer, New),
        joined_to(Known-New, Answer, Rest, All)
    ;   All = Known
    ).

called(Goal, _, search(_, Inputs, _, _), Goal, [], only) :-
    key(Goal, Key),
    memberchk(Key, Inputs).
called(Goal, Outer, Search, Atom, Joined, Route) :-
    Search = search(M, _, Group, _),
    key(Goal, Key),
    first_visit(Goal, Search),
    findall(Head-Body-Answers, handing_on(M, Key, Outer, Head, Body, Answers), Clauses),
    ( ( Clauses = [_] ; all_in(Goal, Group) ) -> Route = Inner ; Route = one_of ),
    member(Called-Body-Answers, Clauses),
    unify_with_occurs_check(Called, Goal),
    reached(Body, Answers, Search, Atom, Joined, Inner).

% A predicate is looked into once for each choice of the arguments that are the same throughout the count.
first_visit(Goal, search(_, _, Group, Seen)) :-
    Goal =.. [Name|Arguments],
    findall(Form,
            ( member(Argument, Arguments),
              ( atomic(Argument) -> Form = is(Argument) ; all_in(Argument, Group) -> Form = same ; Form = varies )
            ),
            Forms),
    add_nb_set(Name-Forms, Seen, true).

% Prolog itself keeps the repeated answers of an untabled predicate. A rule that aggregates makes a new thing.
handing_on(M, Key, Outer, Head, Body, Answers) :-
    helper(M, Key, clause(Head, Body, _), _),
    ( Outer == bag, \+ tabled(M, Key) -> Answers = bag ; Answers = set(Head) ).
handing_on(M, Key, _, Head, Body, set(Head-Value)) :-
    input(M, Key, _, _),
    computed(M, Key, clause(Value, Head, Body, _), _).
handing_on(M, Key, _, Head, Body, atoms(Head, Slots)) :-
    \+ memo(M, hidden(Key), _),
    rule(M, _, Key, rule(Head, Items, Slots, Values, _), _),
    \+ ( sub_term(Part, Values), subsumes_term(aggregate(_, _), Part) ),
    \+ ( member(slot(optional, Read, _), Slots), key(Read, Hidden), memo(M, hidden(Hidden), _) ),
    \+ ( member(Value, Values), aggregated(M, Value, Head, Slots, _) ),
    written_body(Items, Slots, Body).
