:- module(pyneuro_goals,
          [ translate_goal/4, goal_call/5, goal_arguments/3, holds_goal/2, conjunction/2, conjuncts/2, written_body/3,
            argument_at/3, unknown/3, note_calls/4, reaches/4, recursive/2 ]).
:- use_module(['../errors', '../store']).
:- use_module(problog).

/** <module> Ordinary goals: what they call, and who depends on whom */

%!  holds_goal(+Atom, -Goal) is det.
%   Goal is true where an atom of an input or a neural predicate has a proof.
holds_goal(Atom, Goal) :-
    atom_goal(holds, Atom, [], Goal).

%!  conjunction(+Goals, -Conjunction) is det.
conjunction([], true).
conjunction([Goal], Goal) :- !.
conjunction([Goal|Goals], (Goal, Rest)) :-
    conjunction(Goals, Rest).

%!  conjuncts(+Conjunction, -Goals) is det.
%   Unlike comma_list/2, it takes a variable for one goal.
conjuncts(Conjunction, Goals) :-
    phrase(conjuncts(Conjunction), Goals).

conjuncts(Goal) -->
    ( { nonvar(Goal), Goal = (First, Rest) } -> conjuncts(First), conjuncts(Rest) ; [ Goal ] ).

%!  goal_arguments(+M, +Call, -Goals) is semidet.
%   Call is a control construct or another meta-call, and Goals are those of its arguments that are goals.
goal_arguments(M, Call, Goals) :-
    predicate_property(M:Call, meta_predicate(Spec)),
    strip_module(Call, _, Plain),
    findall(Position, ( arg(Position, Spec, Kind), memberchk(Kind, [0, ^]) ), Positions),
    maplist(argument_at(Plain), Positions, Goals).

%!  argument_at(+Term, +Position, -Argument) is det.
argument_at(Term, Position, Argument) :-
    arg(Position, Term, Argument).

%!  written_body(+Items, +Slots, -Body) is det.
%   A rule's items, then its optional atoms, as one goal.
written_body(Items, Slots, Body) :-
    maplist(arg(1), Items, Goals),
    convlist(optional_atom, Slots, Optional),
    append(Goals, Optional, All),
    conjunction(All, Body).

optional_atom(slot(optional, Atom, _), Atom).

%!  translate_goal(+M, +Goal0, -Goal, -Calls) is det.
%   Goal calls declared predicates by their stored names, inside control
%   constructs and meta-calls too. Calls lists every goal as Sign-Atom. A
%   call is negative where it needs all the answers of its callee.
translate_goal(M, Goal0, Goal, Calls) :-
    phrase(goal(M, positive, Goal0, Goal), Calls).

goal(M, Sign, Goal0, Goal) -->
    (   { \+ callable(Goal0) ; Goal0 = _:_ }
    ->  { Goal = Goal0 }
    ;   { key(Goal0, Key), declared(M, Key) }
    ->  { holds_goal(Goal0, Goal) },
        [ Sign-Goal0 ]
    ;   control(Goal0, Goal, Sign, M)
    ->  []
    ;   [ Sign-Goal0 ],
        ( meta_call(M, Sign, Goal0, Goal) -> [] ; { Goal = Goal0 } )
    ).

control((A0, B0), (A, B), Sign, M) --> goal(M, Sign, A0, A), goal(M, Sign, B0, B).
control((A0 ; B0), (A ; B), Sign, M) --> goal(M, Sign, A0, A), goal(M, Sign, B0, B).
control((A0 -> B0), (A -> B), Sign, M) --> goal(M, negative, A0, A), goal(M, Sign, B0, B).
control((A0 *-> B0), (A *-> B), Sign, M) --> goal(M, negative, A0, A), goal(M, Sign, B0, B).
control(\+ A0, \+ A, _, M) --> goal(M, negative, A0, A).
control(Free^A0, Free^A, Sign, M) --> goal(M, Sign, A0, A).
control({A0}, A, Sign, M) --> { \+ current_predicate(M:{}/1) }, goal(M, Sign, A0, A).

meta_call(M, Sign, Goal0, Goal) -->
    { key(Goal0, Key),
      \+ helper(M, Key, _, _),
      predicate_property(M:Goal0, meta_predicate(Spec)),
      Goal0 =.. [Name|Arguments0],
      Spec =.. [_|Kinds],
      ( memberchk(Name, [call, maplist, foldl, phrase]) -> Inner = Sign ; Inner = negative )
    },
    foldl(argument(M, Inner), Kinds, Arguments0, Arguments),
    { Goal =.. [Name|Arguments] }.

argument(_, _, _, Argument, Argument) -->
    { \+ callable(Argument) },
    !.
argument(M, Sign, Kind, Goal0, Goal) -->
    { Kind == 0 ; Kind == (^) },
    !,
    goal(M, Sign, Goal0, Goal).
argument(M, Sign, //, Body, Body) -->
    { catch(dcg_translate_rule((head --> Body), (_ :- Goal)), error(_, _), fail) },
    !,
    goal(M, Sign, Goal, _).
argument(M, Sign, Count, Parameters>>Body0, Parameters>>Body) -->
    { integer(Count) },
    !,
    (   { ( Parameters = _/List -> true ; List = Parameters ), is_list(List), length(List, Count) }
    ->  goal(M, Sign, Body0, Body)
    ;   { Body = Body0 }
    ).
argument(M, Sign, Count, Closure0, Closure) -->
    { integer(Count), Closure0 \= _:_ },
    !,
    { Closure0 =.. [Name|Given],
      findall('$passed', between(1, Count, _), Extra),
      append(Given, Extra, All),
      Goal0 =.. [Name|All]
    },
    goal(M, Sign, Goal0, Goal),
    { functor(Goal, Stored, _), Closure =.. [Stored|Given] }.
argument(_, _, _, Argument, Argument) --> [].

%!  goal_call(+M, +Goal, -Sign, -Atom, -Key) is nondet.
%   Sign-Atom is one of the calls that translate_goal/4 finds in Goal.
goal_call(M, Goal, Sign, Atom, Key) :-
    translate_goal(M, Goal, _, Calls),
    member(Sign-Atom, Calls),
    key(Atom, Key).

%!  note_calls(+M, +Caller, +Calls, +Where) is det.
%   Refuse the Calls that nothing defines, and record those of the model's own.
note_calls(M, Caller, Calls, Where) :-
    forall(( member(Sign-Atom, Calls), key(Atom, Key) ),
           (   defined(M, Key)
           ->  ( calls(M, Caller, Key, Sign, _) -> true ; assertz(calls(M, Caller, Key, Sign, Where)) )
           ;   ( predicate_property(M:Atom, defined) ; current_prolog_flag(M:unknown, fail) )
           ->  true
           ;   is_problog_program(M), \+ lacking(goal, Key, _)  % there, only a call is an error
           ->  assertz(memo(M, warning, Where-unknown_predicate(Key)))
           ;   unknown(M, Key, Where)
           )).

%!  unknown(+M, +Key, +Where) is det.
unknown(M, Name/Arity, Where) :-
    (   (   input(M, Name/Other, _, _)
        ;   neural(M, Name/Other)
        ;   helper(M, Name/Other, _, _)
        ;   weight(M, _, Weight, _, _, _), key(Weight, Name/Other)
        ),
        Other \== Arity
    ->  refuse(model, Where, unknown_predicate(Name/Arity, Name/Other))
    ;   lacking(goal, Name/Arity, Advice)
    ->  refuse(model, Where, lacking(Name/Arity, Advice))
    ;   refuse(model, Where, unknown_predicate(Name/Arity))
    ).

%!  reaches(+M, +Through, +From, ?To) is nondet.
%   From depends on To in one or more steps. Through is `proofs`, which
%   leaves out optional atoms because they never decide a proof, or `values`.
reaches(M, Through, From, To) :-
    memoized(M, reaches(Through, From), Keys,
             ( trie_new(Seen), findall(Key, reached(M, Through, Seen, From, Key), Keys), trie_destroy(Seen) )),
    (   ground(To) -> memberchk(To, Keys) ; member(To, Keys) ).

reached(M, Through, Seen, From, Key) :-
    calls(M, From, Callee, Sign, _),
    Through-Sign \== proofs-optional,
    trie_insert(Seen, Callee, 0),
    (   Key = Callee ; reached(M, Through, Seen, Callee, Key) ).

%!  recursive(+M, +Key) is semidet.
recursive(M, Key) :-
    reaches(M, values, Key, Key).
