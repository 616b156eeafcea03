:- module(pyneuro_watch, [look/0, start_clock/0, rule_seconds/1]).
:- use_module('../store').
:- use_module(budget).

/** <module> Looking in on a running search

The Python thread that waits for a search signals look/0 a hundred times a
second. That finds where the time goes, and stops a search that has used its
inferences, at no cost to the search. Prolog's own heartbeat would not do: a
tight loop never reaches it.

After SWI-Prolog 9.3.14, reading a frame costs as much as the stack is deep, and
one look can outlast the time between two signals. So each look is timed, and
signals are passed over until the search has run for 20 times as long.
*/

:- thread_local seconds/2.        % a rule's index, its time so far

%!  start_clock is det.
start_clock :-
    statistics(cputime, Now),
    nb_setval(pyneuro_clock, clock(Now, Now)).      % the last look's end, and when the next is due

%!  look is det.
look :-
    (   running_query(M)
    ->  statistics(cputime, Now),
        nb_getval(pyneuro_clock, clock(Last, Due)),
        (   Now >= Due -> sample(M, Last, Now) ; true )
    ;   start_clock
    ).

sample(M, Last, Start) :-
    prolog_current_frame(Frame),
    (   innermost_rule(Frame, 40, M, Index) -> true ; Index = none ),
    charge(Index, Start - Last),
    statistics(cputime, End),
    Due is End + 20 * (End - Start),
    nb_setval(pyneuro_clock, clock(End, Due)),
    check_budget(Index).

% Only the top frames are read, since each costs at least its distance from the top.
innermost_rule(Frame, Looks, M, Index) :-
    (   prolog_frame_attribute(Frame, clause, Clause),
        rule_clause(Clause, M, Index)
    ->  true
    ;   succ(Left, Looks),
        prolog_frame_attribute(Frame, parent, Parent),
        innermost_rule(Parent, Left, M, Index)
    ).

charge(Index, Seconds) :-
    (   retract(seconds(Index, Before)) -> true ; Before = 0 ),
    Total is Before + Seconds,
    assertz(seconds(Index, Total)).

%!  rule_seconds(-Pairs) is det.
%   [Index, Seconds] for each rule that was seen running, apart from the rules that it called.
rule_seconds(Pairs) :-
    findall([Index, Seconds], ( seconds(Index, Seconds), integer(Index) ), Pairs).
