:- module(pyneuro_choices, [with_choices/3, chance_numbers/3, is_choice_goal/1]).
:- use_module(['../../pyneuro', '../errors', '../store', '../variables']).
:- use_module([goals, problog, source]).

/** <module> Probabilistic clauses, as ordinary ones that end in a choice

A *choice* picks at most one of its outcomes. Each ground instance of a clause has its own. So

    0.3 :: wet(X) ; 0.5 :: dry(X) :- lawn(X).

becomes a clause for each head, of which this is the second:

    dry(X) :- lawn(X), choose(Site, [X], [X], numbers([0.3, 0.5]), 2, 1).

A probability that needs weights or data becomes a hidden neural rule, whose atom stands for numbers(...).
*/

%!  with_choices(+M, +Entries0, -Entries) is det.
%   The declarations and the neural predicates must be known.
with_choices(M, Entries0, Entries) :-
    library_entries(M, Entries0, More),
    with_problog_meanings(M, Entries0, Meant),
    append(Meant, More, Entries1),
    phrase(foldl(entry(M), Entries1), Entries2),
    aggregate_all(set(Key), ( member(clause(Term)-_, Entries2), negated_head(Term, Key) ), Negated),
    foldl(with_exceptions(M), Negated, Entries2, Entries).

entry(M, Entry-Place) -->
    (   { Entry = clause(Term),
          head_and_body(Term, Left, Body),
          Place = place(Where, _),
          at(model, Where, is_choice(Left, M, Place))
        }
    ->  choice(Left, Body, M, Place)
    ;   [ Entry-Place ]
    ).

head_and_body(Term, Head, Body) :-
    ( Term = (Head :- Body) -> nonvar(Head) ; Head = Term, Body = true ).

is_choice(_ :: Atom, M, _) :-
    callable(Atom),
    key(Atom, Key),
    \+ declared(M, Key).
is_choice(Left for _, _, _) :-
    subsumes_term(_ :: _, Left).
is_choice((First ; Rest), _, _) :-
    ( subsumes_term(_ :: _, First) -> true ; subsumes_term(_ :: _, Rest) ).
is_choice('~'(_, _), M, place(Where, _)) :-
    \+ current_op(_, _, M:(~)),
    lacking(head, (~)/2, Advice),
    refuse(model, Where, lacking((~)/2, Advice)).

choice(Left for Goal, Body, M, Place) -->
    !,
    { alternatives(Left, M, Place, [Vector-Head]),
      shared_variables(Goal, Vector-Body, Given),
      other_variables(Goal, Given, Own),
      other_variables(Vector-Head-Body, Own, Variables),
      copy_term(Given-Own-Goal, Given-Option-Listed),
      new_site(M, Place, Site),
      assertz(written_choice(M, Site, choice(Variables, each(Head, Goal), Body)))
    },
    chances(Vector, Head, Head-Body-Goal, M, Site, Place, Chances, Holds),
    { choice_goal(M, Site, Variables, Left-Body, Chances, Count, Position, Choose),
      Picked = ( findall(Option, Listed, Options), system:length(Options, Count), lists:nth0(Position, Options, Own) )
    },
    choice_clause(Head, [Body, Holds, Picked, Choose], M, Place).
choice(Left, Body, M, Place) -->
    { alternatives(Left, M, Place, Pairs),
      pairs_keys_values(Pairs, Probabilities, Heads),
      term_variables(Left-Body, Variables),
      new_site(M, Place, Site),
      assertz(written_choice(M, Site, choice(Variables, Heads, Body))),
      Heads = [First|_],
      length(Heads, Count),
      ( Probabilities = [Only], \+ is_numeric(M, Only) -> Value = Only ; Value = Probabilities )
    },
    chances(Value, First, Heads-Body, M, Site, Place, Chances, Holds),
    { choice_goal(M, Site, Variables, Left-Body, Chances, Count, Position, Choose),
      findall(Head-[Body, Holds, Choose]-Place, nth0(Position, Heads, Head), Clauses)
    },
    foldl(own_clause(M), Clauses).

own_clause(M, Head-Goals-Place) -->
    choice_clause(Head, Goals, M, Place).

choice_clause(Head, Goals0, M, Place) -->
    { exclude(==(true), Goals0, Goals),
      conjunction(Goals, Body),
      plain_atom(Head, Atom),
      key(Atom, Key),
      Place = place(Where, _),
      ( memo(M, chosen(Key), _) -> true ; assertz(memo(M, chosen(Key), Where)) )
    },
    [ clause(Head :- Body)-Place ].

new_site(M, place(Where, _), Site) :-
    next_number(M, sites, Site),
    assertz(site(M, Site, Where)).

alternatives(Left, M, Place, Pairs) :-
    Place = place(Where, Names),
    (   nonvar(Left), Left = (First ; Rest)
    ->  alternatives(First, M, Place, Pairs0),
        alternatives(Rest, M, Place, Pairs1),
        append(Pairs0, Pairs1, Pairs)
    ;   nonvar(Left), Left = (Chance :: Head), callable(Head), plain_atom(Head, Atom), callable(Atom), Atom \= _:_
    ->  key(Atom, Key),
        ( declared(M, Key) -> refuse(model, Where, declared_in_choice(Key)) ; true ),
        check_known(M, Chance, Where),
        Pairs = [Chance-Head]
    ;   refuse(model, Where, bad_alternative(Left), Names)
    ).

plain_atom(Head, Atom) :-
    ( ( Head = (\+ Atom) ; Head = not(Atom) ) -> true ; Atom = Head ).

check_known(M, Chance, Where) :-
    (   callable(Chance),
        key(Chance, Key),
        lacking(probability, Key, Advice),
        \+ is_own(M, Key)
    ->  refuse(model, Where, lacking(Key, Advice))
    ;   true
    ).

is_own(M, Key) :-
    ( declared(M, Key) -> true ; key(Any, Key), \+ \+ weight(M, _, Any, _, _, _) ).

% Prolog can work it out by itself.
is_numeric(M, Term) :-
    (   ( var(Term) ; number(Term) )
    ->  true
    ;   is_list(Term)
    ->  maplist(is_numeric(M), Term)
    ;   callable(Term),
        current_arithmetic_function(Term),
        key(Term, Key),
        \+ is_own(M, Key),
        Term =.. [_|Arguments],
        maplist(is_numeric(M), Arguments)
    ).

chances(Value, Head, Others, M, Site, Place, Chances, Holds) -->
    { Place = place(Where, _) },
    (   { is_numeric(M, Value) }
    ->  { Chances = numbers(Value),
          Holds = true,
          ( ground(Value) -> chance_numbers(Value, model-Where, _) ; true )
        }
    ;   { shared_variables(Value, Others, Shared),
          atom_concat('chance ', Site, Name),
          Holds =.. [Name|Shared],
          Chances = atom(Holds),
          key(Holds, Key),
          plain_atom(Head, Atom),
          key(Atom, Owner),
          assertz(neural(M, Key)),
          assertz(memo(M, hidden(Key), Owner)),
          assertz(memo(M, role(Key), chance))
        },
        [ clause(Holds <= Value)-Place ]
    ).

% A variable that stands only inside a negation, a findall/3 or a branch may stay unbound.
choice_goal(M, Site, Variables, Left-Body, Chances, Count, Position,
            pyneuro_choices:choose(Site, Variables, Needed, Chances, Count, Position)) :-
    conjuncts(Body, Goals),
    include(is_flat(M), Goals, Flat),
    shared_variables(Variables, Left-Flat, Needed).

is_flat(M, Goal) :-
    \+ ( callable(Goal), goal_arguments(M, Goal, [_|_]) ).

%!  is_choice_goal(@Goal) is semidet.
is_choice_goal(Goal) :-
    subsumes_term(pyneuro_choices:choose(_, _, _, _, _, _), Goal).

% Only plain Prolog gets here. Where a probability is asked, grounding/uncertain.pl puts its own goal in this place.
:- public choose/6.
choose(_, _, _, _, _, _) :-
    throw(error(uncertain_goal, _)).

%!  chance_numbers(+Expressions, +Kind-Where, -Numbers) is det.
%   Numbers are probabilities that add up to at most 1.
chance_numbers(Expressions, Kind-Where, Numbers) :-
    ( is_list(Expressions) -> true ; refuse(Kind, Where, not_probabilities(Expressions)) ),
    maplist(chance_number(Kind, Where), Expressions, Numbers),
    sum_list(Numbers, Sum),
    ( Sum =< 1 + 1.0e-9 -> true ; refuse(Kind, Where, sum_above_one(Sum)) ).

chance_number(Kind, Where, Expression, Number) :-
    (   catch(Number is float(Expression), error(_, _), fail), finite(Number)
    ->  ( Number >= 0, Number =< 1 + 1.0e-9 -> true ; refuse(Kind, Where, probability_outside(Number)) )
    ;   refuse(Kind, Where, not_a_probability(Expression))
    ).

negated_head(Term, Key) :-
    head_and_body(Term, Head, _),
    plain_atom(Head, Atom),
    Atom \== Head,
    callable(Atom),
    key(Atom, Key).

% A clause for `\+ a` is an exception: a holds if one of its own clauses does, and no exception does.
with_exceptions(M, Key, Entries0, Entries) :-
    once(( member(clause(Term)-place(Where, _), Entries0), negated_head(Term, Key) )),
    ( declared(M, Key) -> refuse(model, Where, declared_in_choice(Key)) ; true ),
    maplist(renamed(Key), Entries0, Renamed),
    key(Atom, Key),
    at(model, Where, retractall(M:Atom)),
    atom_goal(reason, Atom, [], Reason),
    atom_goal(exception, Atom, [], Exception),
    forall(( member(Part, [Reason, Exception]), key(Part, Own) ),
           ( assertz(memo(M, hidden(Own), Key)), assertz(memo(M, chosen(Own), Where)) )),
    Place = place(Where, []),
    append(Renamed, [clause(Reason :- fail)-Place, clause((Atom :- Reason, \+ Exception))-Place], Entries).

renamed(Key, Entry0-Place, Entry-Place) :-
    (   Entry0 = clause(Term),
        head_and_body(Term, Head, Body),
        plain_atom(Head, Atom),
        callable(Atom),
        key(Atom, Key)
    ->  ( Atom == Head -> Role = reason ; Role = exception ),
        atom_goal(Role, Atom, [], New),
        Entry = clause(New :- Body)
    ;   Entry = Entry0
    ).
