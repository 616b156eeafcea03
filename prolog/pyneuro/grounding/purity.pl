:- module(pyneuro_purity,
          [ goal_kind/4, ready/2, pure_definition/2, as_written/2, pure_library_goal/2, may_repeat_answers/1,
            comparison_or_type_test/1 ]).
:- use_module('../store').
:- use_module('../variables').

/** <module> Which ordinary goals may be moved

A goal is *pure* if it has the same finite, ground answers whatever is bound
when it is called. The analysis is cautious: what it cannot show is opaque.
*/

%!  goal_kind(+M, +Goal, +Shared, -Kind) is det.
%   Shared are Goal's variables that the rest of the rule sees. Kind is
%
%     - test(Needs): has at most one answer, once Needs is ground
%     - unify(A, B)
%     - lookup: pure, and gives no answer twice
%     - pure(Modes): pure once one of the terms in Modes is ground
%     - opaque
goal_kind(M, Goal, Shared, Kind) :-
    key(Goal, Key),
    (   helper(M, Key, _, _)
    ->  (   distinct_facts(M, Key) -> Kind = lookup
        ;   pure_definition(M, Key) -> Kind = pure([[]])
        ;   Kind = opaque
        )
    ;   Goal = (A = B) -> Kind = unify(A, B)
    ;   Goal = (_ is Expression) -> Kind = test(Expression)
    ;   is_test(M, Goal) -> Kind = test(Shared)
    ;   library_modes(Goal, Modes) -> Kind = pure(Modes)
    ;   binds(Goal, context(M, Shared, []), [], Bound), all_in(Shared, Bound) -> Kind = pure([[]])
    ;   Kind = opaque
    ).

is_test(M, Goal) :-
    callable(Goal),
    key(Goal, Key),
    \+ declared(M, Key),
    \+ helper(M, Key, _, _),
    (   ( Goal = (A, B) ; Goal = (A ; B) ; Goal = (A -> B) )
    ->  is_test(M, A),
        is_test(M, B)
    ;   comparison_or_type_test(Goal)
    ->  true
    ;   memberchk(Key, [(\=)/2, forall/2, (\+)/1, not/1, true/0, fail/0, false/0])
    ).

%!  comparison_or_type_test(+Goal) is semidet.
comparison_or_type_test(Goal) :-
    functor(Goal, Name, Arity),
    (   Arity =:= 2
    ->  memberchk(Name, [==, \==, <, >, =<, >=, =:=, =\=, @<, @>, @=<, @>=, =@=, \=@=, dif])
    ;   Arity =:= 1,
        memberchk(Name, [atom, atomic, number, integer, float, compound, callable, string, is_list])
    ).

%!  ready(+Kind, +Bound) is semidet.
%   A goal of this kind can run once the variables of Bound are ground.
ready(test(Needs), Bound) :- !, all_in(Needs, Bound).
ready(unify(A, B), Bound) :- !, ready(pure([A, B]), Bound).
ready(pure(Modes), Bound) :- !, once(( member(Needs, Modes), all_in(Needs, Bound) )).
ready(_, _).

library_modes(member(_, List), [List]).
library_modes(nth0(_, List, _), [List]).
library_modes(nth1(_, List, _), [List]).
library_modes(nextto(_, _, List), [List]).
library_modes(select(_, List, _), [List]).
library_modes(last(List, _), [List]).
library_modes(length(List, _), [List]).
library_modes(append(Front, Back, Whole), [Whole, Front-Back]).
library_modes(between(Low, High, _), [Low-High]) :- High \== inf, High \== infinite.
library_modes(succ(A, B), [A, B]).
library_modes(plus(A, B, C), [A-B, A-C, B-C]).

%!  pure_library_goal(+Goal, -Modes) is semidet.
%   Goal reads no data, and is pure once one of the terms in Modes is ground.
pure_library_goal(Goal, Modes) :-
    ( library_modes(Goal, Modes) -> true ; unmoved_modes(Goal, Modes) ).

%!  may_repeat_answers(+Goal) is semidet.
%   Goal is a pure library goal that can give one answer twice.
may_repeat_answers(member(_, _)).
may_repeat_answers(nextto(_, _, _)).
may_repeat_answers(select(_, _, _)).

% These stay where they are written, as a goal to their left often keeps a wrong type from them.
unmoved_modes(memberchk(Element, List), [Element-List]).
unmoved_modes(between(Low, High, Number), [Number-Low-High]).
unmoved_modes(numlist(Low, High, _), [Low-High]).
unmoved_modes(atom_concat(Front, Back, Whole), [Whole, Front-Back]).
unmoved_modes(atom_length(Atom, _), [Atom]).
unmoved_modes(reverse(List, _), [List]).
unmoved_modes(msort(List, _), [List]).
unmoved_modes(sort(List, _), [List]).
unmoved_modes(sum_list(List, _), [List]).

distinct_facts(M, Key) :-
    memoized(M, distinct_facts(Key), Answer,
             (   as_written(M, Key),
                 findall(Head-Body, helper(M, Key, clause(Head, Body, _), _), Clauses),
                 forall(member(Head-Body, Clauses), ( Body == true, ground(Head) )),
                 is_set(Clauses)
             ->  Answer = true
             ;   Answer = false
             )),
    Answer == true.

%!  as_written(+M, +Key) is semidet.
%   No directive has added clauses that the analysis would not see, or given the table modes.
as_written(M, Name/Arity) :-
    functor(Head, Name, Arity),
    predicate_property(M:Head, number_of_clauses(Count)),
    findall(x, helper(M, Name/Arity, _, _), Written),
    length(Written, Count),
    ( predicate_property(M:Head, tabled) -> tabled(M, Name/Arity) ; true ).

%!  pure_definition(+M, +Key) is semidet.
%   The clauses of Key, an ordinary predicate or a computed input, are pure.
pure_definition(M, Key) :-
    memoized(M, pure(Key), Answer, ( pure_key(M, Key, []) -> Answer = true ; Answer = false )),
    Answer == true.

% Recursion is pure only if it is tabled and makes no new terms.
pure_key(M, Key, Callers) :-
    memberchk(Key, Callers),
    !,
    ( tabled(M, Key) -> true ; input(M, Key, _, _) ),
    forall(( member(Caller, Callers), definition(M, Caller, Head, Body) ),
           \+ makes_terms(Head, Body)).
pure_key(M, Key, _) :-
    memo(M, pure(Key), Answer),
    !,
    Answer == true.
pure_key(M, Key, Callers) :-
    ( input(M, Key, _, _) -> true ; as_written(M, Key) ),
    forall(definition(M, Key, Head, Body),
           ( binds(Body, context(M, Head, [Key|Callers]), [], Bound),
             all_in(Head, Bound)
           )).

definition(M, Key, Head, Body) :- helper(M, Key, clause(Head, Body, _), _).
definition(M, Key, Head, Body) :- computed(M, Key, clause(_, Head, Body, _), _).

makes_terms(Head, _) :-
    compound(Head),
    arg(_, Head, Argument),
    compound(Argument),
    \+ ground(Argument).
makes_terms(_, Body) :-
    sub_term(Goal, Body),
    compound(Goal),
    ( Goal = (_ is _) ; Goal = (_ = _) ; library_modes(Goal, _) ).

%   binds(+Goal, +Context, +Bound0, -Bound) is semidet.
%   Goal is pure after Bound0, and leaves the variables of Bound ground.
binds(Goal, _, _, _) :-
    \+ callable(Goal),
    !,
    fail.
binds(Goal, context(M, _, Callers), Bound, Goal-Bound) :-
    key(Goal, Key),
    ( declared(M, Key) ; helper(M, Key, _, _) ),
    !,
    \+ neural(M, Key),
    pure_key(M, Key, Callers).
binds((A, B), Context, Bound0, Bound) :-
    !,
    binds(A, Context, Bound0, Bound1),
    binds(B, Context, Bound1, Bound).
binds((A ; B), Context, Bound0, Bound) :-
    !,
    binds(A, Context, Bound0, Left),
    binds(B, Context, Bound0, Right),
    shared_variables(Left, Right, Bound).
binds(A = B, _, Bound, A-B-Bound) :-
    !,
    ( all_in(A, Bound) -> true ; all_in(B, Bound) ).
binds(Result is Expression, _, Bound, Result-Bound) :-
    !,
    all_in(Expression, Bound).
binds(Goal, _, Bound, Goal-Bound) :-
    library_modes(Goal, Modes),
    !,
    once(( member(Needs, Modes), all_in(Needs, Bound) )).
binds(Goal, context(M, Visible, _), Bound, Bound) :-
    is_test(M, Goal),
    shared_variables(Goal, Visible, Needs),
    all_in(Needs, Bound).
