:- module(pyneuro_store,
          [ input/4, output/5, weight/6, setting/4, neural/2, rule/5,
            helper/4, computed/4, tabled/2, calls/5, rule_clause/3, site/3, written_choice/3, memo/3,
            key/2, key_text/2, declared/2, defined/2, derived/2, valued/2,
            shown_key/3, member_declaration/3, argument_mode/2, given_arguments/3,
            stored_goal/5, atom_goal/4, fact_goal/4, memoized/4, next_number/3, forget_model/1
          ]).

/** <module> What is known about each loaded model

M is always a model's module. A Key is Name/Arity, a
Where is File:Line, and Names are the variable names of a clause.
*/

%!  input(?M, ?Key, ?Shape, ?Where) is nondet.
%!  output(?M, ?Key, ?Task, ?Options, ?Where) is nondet.
%!  weight(?M, ?Index, ?Name, ?Shape, ?Options, ?Where) is nondet.
%!  setting(?M, ?Name, ?Value, ?Where) is nondet.
%!  tabled(?M, ?Key) is nondet.
%   The declarations. An input without values has the Shape `none`.
:- dynamic input/4, output/5, weight/6, setting/4, tabled/2.

%!  neural(?M, ?Key) is nondet.
%!  rule(?M, ?Index, ?Key, ?Rule, ?Where) is nondet.
%   Rule is rule(Head, Items, Slots, Values, Names).
:- dynamic neural/2, rule/5.

%!  helper(?M, ?Key, ?Clause, ?Where) is nondet.
%!  computed(?M, ?Key, ?Clause, ?Where) is nondet.
%   An ordinary clause(Head, Body, Names); an input's or a label's clause(Value, Head, Body, Names).
:- dynamic helper/4, computed/4.

%!  calls(?M, ?Caller, ?Callee, ?Sign, ?Where) is nondet.
%   Sign is positive, negative or optional.
:- dynamic calls/5.

%!  rule_clause(?Reference, ?M, ?Origin) is nondet.
%   A generated clause's Origin is the index of its rule, or computed(Key, Where).
:- dynamic rule_clause/3.

%!  site(?M, ?Number, ?Where) is nondet.
%   A clause that takes part in a probability.
:- dynamic site/3.

%!  written_choice(?M, ?Site, ?Choice) is nondet.
%   Choice is choice(Variables, Heads, Body). Heads is a list, or each(Head, Goal) for a `for`.
:- dynamic written_choice/3.

%!  memo(?M, ?Question, ?Answer) is nondet.
:- dynamic memo/3.

:- meta_predicate memoized(+, +, -, 0).

%!  key(?Atom, ?Key) is det.
%   Given only Key, Atom is the most general one.
key(Atom, Name/Arity) :-
    functor(Atom, Name, Arity).

%!  key_text(+Key, -Text) is det.
%   Text is how Python names a predicate: unquoted, as in 'edge/2'.
key_text(Name/Arity, Text) :-
    atomic_list_concat([Name, /, Arity], Text).

%!  declared(+M, +Key) is semidet.
%   Key is an input or a neural predicate.
declared(M, Key) :-
    ( input(M, Key, _, _) -> true ; neural(M, Key) ).

%!  defined(+M, +Key) is semidet.
%   Key is declared, or is one of the model's ordinary predicates.
defined(M, Key) :-
    ( declared(M, Key) -> true ; helper(M, Key, _, _) -> true ).

%!  derived(+M, +Key) is semidet.
%   Key's atoms are proved, not just looked up.
derived(M, Key) :-
    (   neural(M, Key)
    ->  true
    ;   input(M, Key, _, _),
        \+ \+ computed(M, Key, _, _)
    ).

%!  valued(+M, +Key) is semidet.
%   Key's atoms carry a tensor.
valued(M, Key) :-
    (   input(M, Key, Shape, _)
    ->  Shape \== none
    ;   neural(M, Key)
    ).

%!  shown_key(+M, +Key, -Shown) is det.
%   A message names the predicate that a hidden one was made for.
shown_key(M, Key, Shown) :-
    (   memo(M, hidden(Key), Owner) -> shown_key(M, Owner, Shown) ; Shown = Key ).

%!  member_declaration(+M, +Name, -Index) is det.
%   The declaration of a ground weight: its own, else its family's, else -1.
member_declaration(M, Name, Index) :-
    (   weight(M, Own, Name, _, _, _), weight(M, Own, Declared, _, _, _), ground(Declared)
    ->  Index = Own
    ;   weight(M, Family, Name, _, _, _)
    ->  Index = Family
    ;   Index = -1
    ).

%!  argument_mode(+Argument, -Mode) is det.
argument_mode(Argument, Mode) :-
    ( ground(Argument) -> Mode = bound ; Mode = free ).

%!  given_arguments(+Head, +Modes, -Given) is det.
%   Given are the arguments of Head whose mode is `bound`.
given_arguments(Head, Modes, Given) :-
    Head =.. [_|Arguments],
    foldl(given, Modes, Arguments, [], Given).

given(bound, Argument, Given, [Argument|Given]).
given(free, _, Given, Given).

%!  stored_goal(+Role, +Key, +Arguments, +Extra, -Goal) is det.
%   Goal calls the generated predicate that plays Role for Key. The
%   prefix keeps a user's atom/1 apart from Prolog's.
stored_goal(Role, Name/Arity, Arguments, Extra, Goal) :-
    atomic_list_concat([Role, ' ', Name, /, Arity], Stored),
    append(Arguments, Extra, All),
    Goal =.. [Stored|All].

%!  atom_goal(+Role, +Atom, +Extra, -Goal) is det.
%   As stored_goal/5, with Atom's key and arguments.
atom_goal(Role, Atom, Extra, Goal) :-
    key(Atom, Key),
    Atom =.. [_|Arguments],
    stored_goal(Role, Key, Arguments, Extra, Goal).

%!  fact_goal(+M, +Atom, ?Row, -Goal) is det.
%   Goal looks Atom up among this thread's facts, or labels if it is neural.
fact_goal(M, Atom, Row, Goal) :-
    key(Atom, Key),
    (   valued(M, Key) -> atom_goal(fact, Atom, [Row], Goal)
    ;   derived(M, Key) -> atom_goal(fact, Atom, [], Goal)
    ;   atom_goal(holds, Atom, [], Goal)
    ).

%!  memoized(+M, +Question, -Answer, :Goal) is det.
%   Goal binds Answer, and runs once for each ground Question.
memoized(M, Question, Answer, Goal) :-
    (   memo(M, Question, Known)
    ->  Answer = Known
    ;   once(Goal),
        assertz(memo(M, Question, Answer))
    ).

%!  next_number(+M, +Counter, -Number) is det.
%   Number counts up from 0.
next_number(M, Counter, Number) :-
    (   retract(memo(M, count(Counter), Number)) -> true ; Number = 0 ),
    Next is Number + 1,
    assertz(memo(M, count(Counter), Next)).

%!  forget_model(+M) is det.
forget_model(M) :-
    retractall(rule_clause(_, M, _)),
    Keys = [ input/4, output/5, weight/6, setting/4, neural/2, rule/5, helper/4, computed/4, tabled/2, calls/5,
             site/3, written_choice/3, memo/3 ],
    forall(( member(Key, Keys), key(Fact, Key), arg(1, Fact, M) ), retractall(Fact)).
