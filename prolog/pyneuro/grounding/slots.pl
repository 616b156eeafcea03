:- module(pyneuro_slots, [slot_goals//3, value_goal/5, no_grounding/5, must_be_ground//4]).
:- use_module(['../errors', '../internals', '../store', '../variables']).
:- use_module([order, proof]).

/** <module> The goals that give each slot of a grounding its integer */

%!  value_goal(+Kind, +Atom, +Purpose, -Id, -Goal) is det.
%   Goal finds Atom's row, if Kind is `input`, or its number in the forest, if it is `derived`.
value_goal(input, Atom, _, Row, Goal) :-
    atom_goal(fact, Atom, [Row], Goal).
value_goal(derived, Atom, prove(Proof, Depth, _), Id, Goal) :-
    atom_goal(prove, Atom, [Proof, Depth, Id], Goal).

%!  no_grounding(+Atom, +Proof, +Depth, +Id, -Goal) is det.
%   Goal adds a row to the forest for each grounding of an atom, and succeeds only if there is none.
%   Adding to the bag fails, which makes the loop.
no_grounding(Atom, Proof, Depth, Id, ( Rules *-> Add ; true )) :-
    add_to_bag_goal(Row, Add),
    atom_goal(rules, Atom, [Proof, Depth, Id, Row], Rules).

%!  slot_goals(+Slots, +Rule, +Context)// is det.
%   The goals for the slots that the rule's steps have not filled. Rule is rule(Head, Steps, Sure).
slot_goals([], _, _) --> [].
slot_goals([Slot|Slots], Rule, Context) -->
    (   { Slot = slot(weight, Name, _) }
    ->  { partition(named_alike(Name), Slots, Alike, Rest) },
        weights([Slot|Alike], Rule, Context)
    ;   slot(Slot, Rule, Context),
        { Rest = Slots }
    ),
    slot_goals(Rest, Rule, Context).

named_alike(Name, slot(weight, Other, _)) :-
    all_in(Name, Other),
    all_in(Other, Name).

% A layer's weights have the same variables, so one look-up finds them all: their numbers are consecutive.
weights(Slots, rule(_, _, Sure), Context) -->
    { maplist(arg(2), Slots, Names),
      Slots = [slot(_, Name, First)|Others],
      Context = context(M, _, place(Where, _), prove(Proof, _, _)),
      term_variables(Name, Variables),
      next_number(M, weight_sites, Site),
      Entry =.. [site, Site|Variables],
      proof_symbols(Fields, Symbols)
    },
    must_be_ground(Name, Sure, weight_not_ground(Name), Context),
    [ Proof = Fields,
      ( system:trie_lookup(Symbols, Entry, First) -> true ; pyneuro_proof:new_symbols(Proof, Entry, Names, Where, First) )
    ],
    following(Others, First).

following([], _) --> [].
following([slot(_, _, Id)|Slots], Before) -->
    [ Id is Before + 1 ],
    following(Slots, Id).

slot(slot(atom, _, _), _, _) --> [].
slot(slot(optional, Atom, Id), Rule, Context) -->
    { Context = context(M, _, _, Purpose),
      key(Atom, Key),
      Atom =.. [_|Arguments],
      (   memo(M, hidden(Key), _), seldom_repeated(M, Atom, Rule)
      ->  Purpose = prove(Proof, Depth, _),
          new_atom(Proof, Found, New),
          no_grounding(Atom, Proof, Depth, Found, Unproved),
          Goal = ( New, ( Unproved -> Id = -1 ; Id = Found ) )
      ;   ( derived(M, Key) -> Kind = derived ; Kind = input ),
          value_goal(Kind, Atom, Purpose, Found, Lookup),
          Goal = ( Lookup -> Id = Found ; Id = -1 )
      ),
      ( memo(M, hidden(Key), _) -> Shown = Arguments ; Shown = Atom ),
      Rule = rule(_, _, Sure)
    },
    must_be_ground(Atom, Sure, optional_not_ground(Shown), Context),
    [ Goal ].
slot(slot(number, Variable, Id), _, context(_, _, place(Where, Names), prove(Proof, _, _))) -->
    { shown(Variable, Names, Name) },
    [ pyneuro_proof:number_symbol(Proof, Variable, Name, Where, Id) ].

% A `for` need not be remembered if its variables fix the grounding of its rule, but for a small table
% such as layer/2. A `for` inside another is not in that case: its rule may itself run again.
seldom_repeated(M, Atom, rule(Head, Steps, _)) :-
    key(Head, Key),
    \+ memo(M, hidden(Key), _),
    convlist(small_table(M), Steps, Tables),
    maplist(step_variables, Steps, Variables),
    all_in(Head-Variables, Atom-Tables).

small_table(M, step(item(_, lookup, Goal, _, _), _, _), Goal) :-
    predicate_property(M:Goal, number_of_clauses(Count)),
    Count =< 16.

%!  must_be_ground(+Term, +Sure, +Cause, +Context)// is det.
must_be_ground(Term, Sure, Cause, context(_, _, place(Where, Names), _)) -->
    (   { all_in(Term, Sure) }
    ->  []
    ;   [ ( ground(Term) -> true ; pyneuro_errors:refuse(grounding, Where, Cause, Names) ) ]
    ).
