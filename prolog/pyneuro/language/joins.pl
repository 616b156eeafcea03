:- module(pyneuro_joins, [clause_trees/2]).
:- use_module(['../errors', '../store']).
:- use_module([goals, several_labels]).

/** <module> Where each clause's variables get their values, for pyneuro/language/joins.py

An *origin* is [column, Key, Position] of an input, [constant, Atomic], or
[variable, Clause, Number], which has whatever that clause's body gives it.
A body becomes a tree of

  - [and, Trees] and [or, Trees]
  - [binds, Number, Origins]: a goal gives this variable those values
  - [meets, Origins, Origins]: these are matched with each other
  - [number, Number]: this variable must be a number
*/

%!  clause_trees(+M, -Trees) is det.
%   Trees has [Place, Tree] for each clause. Clauses and variables count from 0.
clause_trees(M, Trees) :-
    findall(clause(Head, Body, Where), model_clause(M, Head, Body, Where), Clauses),
    findall(Key-head(Index, Head, Variables),
            ( nth0(Index, Clauses, clause(Head, Body, _)),
              key(Head, Key),
              term_variables(Head-Body, Variables)
            ),
            Pairs),
    keysort(Pairs, Sorted),
    group_pairs_by_key(Sorted, Groups),
    list_to_assoc(Groups, Heads),
    findall([Place, Tree],
            ( nth0(Index, Clauses, clause(Head, Body, Where)),
              where_text(Where, Place),
              term_variables(Head-Body, Variables),
              tree(context(M, Heads, Index, Variables), Body, Tree)
            ),
            Trees).

model_clause(M, Head, Body, Where) :-
    rule(M, _, _, rule(Head, Items, Slots, _, _), Where),
    maplist(arg(1), Items, Goals),
    convlist(slot_goal, Slots, More),
    append(Goals, More, All),
    foldl(conjoin, All, true, Body).
model_clause(M, Head, Body, Where) :-
    helper(M, _, clause(Head, Body, _), Where),
    Body \== true.
model_clause(M, Defined, ('$number'(Value), Body), Where) :-
    computed(M, Key, clause(Value, Head, Given, _), Where),
    \+ output(M, Key, classes(_), _, _),
    \+ has_several_labels(M, Key),
    label_or_input(M, Key, Head, Given, Defined, Body).
model_clause(M, Defined, Body, Where) :-
    has_several_labels(M, Key),
    computed(M, Key, clause(_, Head, Given, _), Where),
    label_or_input(M, Key, Head, Given, Defined, Body).
model_clause(M, Defined, ('$among'(Value, Classes), Body), Where) :-
    computed(M, Key, clause(Value, Head, Given, _), Where),
    output(M, Key, classes(Classes), _, _),
    label_or_input(M, Key, Head, Given, Defined, Body).

% A label proves nothing: its atom is asked for.
label_or_input(M, Key, Head, Given, Defined, Body) :-
    (   neural(M, Key) -> Defined = '$label', Body = (Given, Head) ; Defined = Head, Body = Given ).

slot_goal(slot(optional, Atom, _), Atom).
slot_goal(slot(number, Variable, _), '$number'(Variable)).

conjoin(Goal, Body, (Body, Goal)).

tree(Context, Goal, [Connective, Trees]) :-
    Context = context(M, _, _, _),
    (   \+ compound(Goal)
    ->  Connective = and, Trees = []
    ;   key(Goal, Key), defined(M, Key)
    ->  Connective = and, findall(Leaf, atom_leaf(Goal, Context, Leaf), Trees)
    ;   inner_goals(M, Goal, Goals)
    ->  ( Goal = (_ ; _) -> Connective = or ; Connective = and ),
        maplist(tree(Context), Goals, Trees)
    ;   Connective = and, findall(Leaf, test_leaf(Goal, Context, Leaf), Trees)
    ).

inner_goals(_, {Goal}, [Goal]) :- !.
inner_goals(_, _^Goal, [Goal]) :- !.
inner_goals(M, Goal, Goals) :-
    Goal \= _:_,
    goal_arguments(M, Goal, Goals).

atom_leaf(Atom, Context, [binds, Number, Origins]) :-
    term_variables(Atom, Variables),
    member(Variable, Variables),
    origin(Variable, Context, [variable, _, Number]),
    findall(Origin, gives(Atom, Variable, Context, Origin), Origins).
atom_leaf(Atom, Context, [meets, Origins, [Constant]]) :-
    Atom =.. [Name|Arguments],
    select(Argument, Arguments, Free, Opened),
    atomic(Argument),
    origin(Argument, Context, Constant),
    General =.. [Name|Opened],
    findall(Origin, gives(General, Free, Context, Origin), Origins).

% What an answer to Atom may bind Variable to.
gives(Atom, Variable, context(M, _, _, _), [column, Text, Position]) :-
    key(Atom, Key),
    input(M, Key, _, _),
    key_text(Key, Text),
    arg(Position, Atom, Argument),
    Argument == Variable.
gives(Atom, Variable, context(M, Heads, _, _), Origin) :-
    key(Atom, Key),
    get_assoc(Key, Heads, Own),
    member(Clause, Own),
    copy_term(Clause, head(Index, Head, Variables)),
    unify_with_occurs_check(Head, Atom),
    origin(Variable, context(M, Heads, Index, Variables), Origin).
gives(Atom, Variable, Context, Origin) :-
    Context = context(M, _, _, _),
    key(Atom, Key),
    helper(M, Key, clause(Head, true, _), _),
    unify_with_occurs_check(Head, Atom),
    atomic(Variable),
    origin(Variable, Context, Origin).

origin(Term, context(_, _, Index, Variables), Origin) :-
    (   var(Term)
    ->  nth0(Number, Variables, Variable),
        Variable == Term,
        Origin = [variable, Index, Number]
    ;   ( atom(Term) ; integer(Term) ; float(Term) )
    ->  Origin = [constant, Term]
    ).

test_leaf(Goal, Context, [meets, [Left], [Right]]) :-
    Goal =.. [Name, A, B],
    memberchk(Name, [=, ==, \=, \==]),
    origin(A, Context, Left),
    origin(B, Context, Right).
test_leaf(Goal, Context, [meets, [Left], Origins]) :-
    Goal =.. [Name, Item, List],
    memberchk(Name, [member, memberchk, '$among']),
    is_list(List),
    origin(Item, Context, Left),
    findall(Origin, ( member(Element, List), origin(Element, Context, Origin) ), Origins).
test_leaf(Goal, Context, [number, Number]) :-
    (   Goal = '$number'(Numeric) -> true
    ;   Goal = (_ is Numeric) -> true
    ;   Goal =.. [Name, A, B], memberchk(Name, [<, >, =<, >=, =:=, =\=]), Numeric = A-B
    ),
    term_variables(Numeric, Variables),
    member(Variable, Variables),
    origin(Variable, Context, [variable, _, Number]).
