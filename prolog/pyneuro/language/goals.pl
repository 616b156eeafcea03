:- module(pyneuro_goals,
          [ translate_goal/4, holds_goal/2, conjunction/2, written_body/3,
            unknown/3, note_calls/4, reaches/4, recursive/2 ]).
:- use_module('../errors').
:- use_module('../store').

/** <module> Ordinary goals: what they call, and who depends on whom */

%!  holds_goal(+Atom, -Goal) is det.
%   Goal is true where an atom of an input or a neural predicate has a proof.
holds_goal(Atom, Goal) :-
    atom_goal(holds, Atom, [], Goal).

%!  conjunction(+Goals, -Conjunction) is det.
conjunction([], true).
conjunction([Goal|Goals], Conjunction) :-
    (   Goals == []
    ->  Conjunction = Goal
    ;   Conjunction = (Goal, Rest),
        conjunction(Goals, Rest)
    ).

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
    phrase(goal(Goal0, Goal, positive, M), Calls).

goal(Goal, Goal, _, _) -->
    { \+ callable(Goal) ; Goal = _:_ },
    !.
goal(Atom, Goal, Sign, M) -->
    { key(Atom, Key), declared(M, Key) },
    !,
    { holds_goal(Atom, Goal) },
    [ Sign-Atom ].
goal(Goal0, Goal, Sign, M) -->
    { control(Goal0, Goal, Sign, Parts) },
    !,
    parts(Parts, M).
goal({Goal0}, Goal, Sign, M) -->
    { \+ current_predicate(M:{}/1) },
    !,
    goal(Goal0, Goal, Sign, M).
goal(Goal0, Goal, Sign, M) -->
    [ Sign-Goal0 ],
    (   { key(Goal0, Key),
          \+ helper(M, Key, _, _),
          predicate_property(M:Goal0, meta_predicate(Spec))
        }
    ->  { Goal0 =.. [Name|Arguments0],
          Spec =.. [_|Kinds],
          ( memberchk(Name, [call, maplist, foldl, phrase]) -> Inner = Sign ; Inner = negative )
        },
        arguments(Kinds, Arguments0, Arguments, Inner, M),
        { Goal =.. [Name|Arguments] }
    ;   { Goal = Goal0 }
    ).

control((A0, B0), (A, B), Sign, [Sign-A0-A, Sign-B0-B]).
control((A0 ; B0), (A ; B), Sign, [Sign-A0-A, Sign-B0-B]).
control((A0 -> B0), (A -> B), Sign, [negative-A0-A, Sign-B0-B]).
control((A0 *-> B0), (A *-> B), Sign, [negative-A0-A, Sign-B0-B]).
control(\+ A0, \+ A, _, [negative-A0-A]).
control(Free^A0, Free^A, Sign, [Sign-A0-A]).

parts([], _) --> [].
parts([Sign-Goal0-Goal|Parts], M) -->
    goal(Goal0, Goal, Sign, M),
    parts(Parts, M).

arguments([], [], [], _, _) --> [].
arguments([Kind|Kinds], [Argument0|Arguments0], [Argument|Arguments], Sign, M) -->
    argument(Kind, Argument0, Argument, Sign, M),
    arguments(Kinds, Arguments0, Arguments, Sign, M).

argument(Kind, Goal0, Goal, Sign, M) -->
    { Kind == 0 ; Kind == (^) },
    !,
    goal(Goal0, Goal, Sign, M).
argument(//, Body, Body, Sign, M) -->
    { callable(Body), catch(dcg_translate_rule((head --> Body), (_ :- Goal)), error(_, _), fail) },
    !,
    goal(Goal, _, Sign, M).
argument(Count, Closure0, Closure, Sign, M) -->
    { integer(Count), callable(Closure0), Closure0 \= _:_ },
    !,
    closure(Closure0, Closure, Count, Sign, M).
argument(_, Argument, Argument, _, _) --> [].

closure(Parameters>>Body0, Parameters>>Body, Count, Sign, M) -->
    !,
    (   { ( Parameters = _/List -> true ; List = Parameters ), is_list(List), length(List, Count) }
    ->  goal(Body0, Body, Sign, M)
    ;   { Body = Body0 }
    ).
closure(Closure0, Closure, Count, Sign, M) -->
    { Closure0 =.. [Name|Given],
      length(Extra, Count),
      maplist(=('$passed'), Extra),
      append(Given, Extra, All),
      Goal0 =.. [Name|All]
    },
    goal(Goal0, Goal, Sign, M),
    { functor(Goal, Stored, _),
      Closure =.. [Stored|Given]
    }.

%!  note_calls(+M, +Caller, +Calls, +Where) is det.
%   Refuse the Calls that nothing defines, and record those of the model's own.
note_calls(M, Caller, Calls, Where) :-
    forall(member(Sign-Atom, Calls),
           (   key(Atom, Key),
               (   ( declared(M, Key) ; helper(M, Key, _, _) )
               ->  ( calls(M, Caller, Key, Sign, _) -> true ; assertz(calls(M, Caller, Key, Sign, Where)) )
               ;   predicate_property(M:Atom, defined)
               ->  true
               ;   unknown(M, Key, Where)
               )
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
