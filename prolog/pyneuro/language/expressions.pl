:- module(pyneuro_expressions,
          [is_value/2, expression//4, without_scopes/3, aggregator/3, combinations/2, probability_form/4]).
:- use_module(['../../pyneuro', '../errors', '../store', '../variables']).
:- use_module([goals, probabilities, source]).

/** <module> Values, normalised into tagged terms

An expression is number(N), slot(Id), weight(Name) for a ground name,
apply(Function, Arguments), aggregate(Kind, Expression) or attend(Expression).
Python says which functions and aggregators there are, and checks their shapes.
*/

%!  aggregator(+M, +Name, -CountsAs) is semidet.
%   CountsAs says how it changes when a row is repeated: as a `sum`, a `mean`, or `none`.
aggregator(M, Name, CountsAs) :-
    memo(M, functions, Vocabulary),
    memberchk([Name, aggregator, CountsAs], Vocabulary),
    !.

%!  combinations(+M, -Names) is det.
%   The aggregators that can also combine a predicate's rules.
combinations(M, Names) :-
    findall(Name, ( memo(M, functions, Vocabulary), member([Name, combination], Vocabulary) ), Names).

%!  is_value(+M, +Term) is semidet.
%   As an item of a body, Term is a value and not a condition.
is_value(M, Term) :-
    (   ( var(Term) ; number(Term) ; Term = [_|_] )
    ->  true
    ;   callable(Term),
        key(Term, Key),
        (   declared(M, Key)
        ->  valued(M, Key)
        ;   \+ helper(M, Key, _, _),
            ( is_weight(M, Key) ; is_form(M, Term) )
        ->  true
        )
    ).

is_weight(M, Key) :-
    key(Any, Key),
    \+ \+ weight(M, _, Any, _, _, _).

is_form(M, Term) :-
    key(Term, Name/Arity),
    (   Arity =:= 1, ( aggregator(M, Name, _) ; Name == attend ; Name == optional )
    ;   is_function(M, Name/Arity)
    ;   setting(M, network(Name), Arity-_, _)
    ;   misplaced_for(Term)
    ;   probability_form(M, Term, _, _)
    ),
    !.

%!  probability_form(+M, +Term, -Goal, -Evidence) is semidet.
%   Term is prob/1 or prob/2, and the model has no other meaning for that.
probability_form(M, Term, Goal, Evidence) :-
    ( Term = prob(Goal) -> Evidence = true ; Term = prob(Goal, Evidence) ),
    key(Term, Key),
    \+ defined(M, Key),
    \+ is_function(M, Key).

is_function(M, Name/Arity) :-
    Arity > 0,
    memo(M, functions, Functions),
    ( memberchk([Name, Arity], Functions) -> true ; memberchk([Name, any], Functions) ).

misplaced_for(_ for _).
misplaced_for(Term) :-
    compound(Term),
    arg(1, Term, First),
    subsumes_term(_ for _, First).

%!  without_scopes(+M, +Term, -Outside) is det.
%   Outside is Term less each `Expression for Goal` in its expressions.
without_scopes(M, Term, Outside) :-
    (   \+ compound(Term) -> Outside = Term
    ;   Term = (_ for _) -> Outside = []
    ;   probability_form(M, Term, _, _) -> Outside = Term
    ;   ( Term = [_|_] ; key(Term, Key), \+ declared(M, Key), is_form(M, Term) )
    ->  Term =.. [_|Arguments],
        maplist(without_scopes(M), Arguments, Outside)
    ;   Outside = Term
    ).

%!  expression(+Context, +Position, +Term, -Expression)// is det.
%   Describes the slots that Term reads and the hidden predicates that it
%   needs, as scope(Head, Body), and the goals to end the rule with, as last(Part). Position is `inside` or `outside` an aggregator.
expression(_, _, Term, slot(Id)) -->
    { var(Term) },
    !,
    [ slot(number, Term, Id) ].
expression(context(_, place(Where, _), _), _, Term, number(Number)) -->
    { number(Term) },
    !,
    { finite(Term) -> Number is float(Term) ; refuse(model, Where, not_finite(Term)) }.
expression(Context, Position, Term, apply(list, Expressions)) -->
    { is_list(Term) },
    !,
    foldl(expression(Context, Position), Term, Expressions).
expression(Context, Position, Term, Expression) -->
    { Context = context(M, Place, _),
      ( callable(Term), Term \= [_|_] -> key(Term, Key) ; wrong(Place, not_a_value(Term)) )
    },
    (   { valued(M, Key) }
    ->  { Expression = slot(Id) },
        [ slot(atom, Term, Id) ]
    ;   { is_weight(M, Key) }
    ->  weight_use(Term, M, Place, Expression)
    ;   { \+ declared(M, Key), is_form(M, Term) }
    ->  form(Term, Context, Position, Expression)
    ;   { declared(M, Key) ; Term = {_} ; predicate_property(M:Term, defined) }
    ->  { wrong(Place, condition_in_expression(Term)) }
    ;   { Place = place(Where, _), unknown(M, Key, Where) }
    ).

weight_use(Name, M, Place, Expression) -->
    (   { \+ weight(M, _, Name, _, _, _) }
    ->  { wrong(Place, unknown_weight(Name)) }
    ;   { ground(Name) }
    ->  { Expression = weight(Name) }
    ;   { Expression = slot(Id) },
        [ slot(weight, Name, Id) ]
    ).

form(Term, Context, Position, apply(network(Name, Shape), Expressions)) -->
    { Context = context(M, _, _), key(Term, Name/Arity), setting(M, network(Name), Arity-Shape, _) },
    !,
    { Term =.. [_|Arguments] },
    foldl(expression(Context, Position), Arguments, Expressions).
form(Term, context(M, _, Outside), _, slot(Id)) -->
    { probability_form(M, Term, Goal, Given) },
    !,
    { term_variables(Term, Variables),
      include(occurs_elsewhere(Term, Outside), Variables, Shared),
      next_number(M, scopes, Number),
      atom_concat('prob ', Number, Name),
      Head =.. [Name|Shared],
      Outside = Owner-_,
      key(Owner, OwnerKey),
      declare_probability(M, Head, OwnerKey, Goal),
      ( is_list(Given) -> conjunction(Given, Evidence) ; Evidence = Given )
    },
    [ slot(optional, Head, Id), scope(Head, ('probability of'(Goal, Evidence, Node), Node)) ],
    ( { Shared == [] } -> [] ; [ last(goal('possible answer'(Head))) ] ).
form(Term, context(M, _, Outside), _, slot(Id)) -->
    { Term =.. [Name, Argument], aggregator(M, Name, _), subsumes_term(_ for _, Argument) },
    !,
    { Argument = (Inner for Goal),
      Outside = Owner-_,
      key(Owner, OwnerKey),
      shared_variables(Argument, Outside, Shared),
      next_number(M, scopes, Number),
      format(atom(Hidden), '~w for ~d', [Name, Number]),
      Head =.. [Hidden|Shared],
      key(Head, Key),
      assertz(neural(M, Key)),
      assertz(memo(M, hidden(Key), OwnerKey)),
      Aggregate =.. [Name, Inner]
    },
    [ slot(optional, Head, Id), scope(Head, ({Goal}, Aggregate)) ].
form(Term, context(_, Place, _), _, _) -->
    { misplaced_for(Term) },
    !,
    { wrong(Place, stray_for(Term)) }.
form(Term, Context, Position, aggregate(Name, Expression)) -->
    { Term =.. [Name, Inner], Context = context(M, Place, _), aggregator(M, Name, _) },
    !,
    { Position == outside -> true ; wrong(Place, nested_aggregator(Term)) },
    expression(Context, inside, Inner, Expression).
form(attend(Score), Context, Position, attend(Expression)) -->
    !,
    { Context = context(_, Place, _) },
    { Position == inside -> true ; wrong(Place, attend_outside(attend(Score))) },
    expression(Context, inside, Score, Expression).
form(optional(Atom), context(M, Place, _), _, slot(Id)) -->
    !,
    { callable(Atom), key(Atom, Key), valued(M, Key) -> true ; wrong(Place, bad_optional(Atom)) },
    [ slot(optional, Atom, Id) ].
form(Term, Context, Position, apply(Name, Expressions)) -->
    { Term =.. [Name|Arguments] },
    foldl(expression(Context, Position), Arguments, Expressions).

occurs_elsewhere(Part, Whole, Variable) :-
    occurrences_of_var(Variable, Part, Inside),
    occurrences_of_var(Variable, Whole, Everywhere),
    Everywhere > Inside.

wrong(place(Where, Names), Cause) :-
    refuse(model, Where, Cause, Names).
