:- module(pyneuro_watch, [look/0, start_clock/0, rule_seconds/1]).
:- use_module('../store').
:- use_module(limits).

/** <module> Looking in on a running search

The Python thread that waits for a search signals look/0 a hundred times a
second. That finds where the time goes, and stops a search that has used its
inferences, at no cost to the search. Prolog's own heartbeat would not do: a
tight loop never reaches it.
*/

:- thread_local seconds/2.        % a rule's index, its time so far

%!  start_clock is det.
start_clock :-
    statistics(cputime, Now),
    nb_setval(pyneuro_clock, Now).

%!  look is det.
look :-
    (   running_query(M)
    ->  prolog_current_frame(Frame),
        (   innermost_rule(Frame, 40, M, Index) -> true ; Index = none ),
        charge(Index),
        check_budget(Index)
    ;   start_clock
    ).

% A look at a frame costs its distance from the top of the stack, so the looks are few.
innermost_rule(Frame, Looks, M, Index) :-
    (   prolog_frame_attribute(Frame, clause, Clause),
        rule_clause(Clause, M, Index)
    ->  true
    ;   succ(Left, Looks),
        prolog_frame_attribute(Frame, parent, Parent),
        innermost_rule(Parent, Left, M, Index)
    ).

charge(Index) :-
    nb_getval(pyneuro_clock, Last),
    start_clock,
    nb_getval(pyneuro_clock, Now),
    (   retract(seconds(Index, Before)) -> true ; Before = 0 ),
    Total is Before + Now - Last,
    assertz(seconds(Index, Total)).

%!  rule_seconds(-Pairs) is det.
%   [Index, Seconds] for each rule that was seen running, apart from the rules that it called.
rule_seconds(Pairs) :-
    findall([Index, Seconds], ( seconds(Index, Seconds), integer(Index) ), Pairs).
