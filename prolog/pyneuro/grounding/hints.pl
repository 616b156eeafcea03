:- module(pyneuro_hints, [hinted/5]).
:- use_module(['../errors', '../store', '../variables']).
:- use_module('../language/goals').
:- use_module(order).

/** <module> The likely cause of a refusal, where it lies in another rule

An opaque goal runs after everything to its left. An atom there is asked with
the goal's variables still free, and it is the atom's own rule that is refused.
*/

%!  hinted(+M, +Asked, +Where, +Cause0, -Cause) is det.
%   The search for the predicate Asked was refused at Where, for Cause0.
hinted(M, Asked, Where, Cause0, Cause) :-
    (   from_free_variable(Cause0),
        suspect(M, Cause0, Where, Refused),
        late_goal(M, Asked, Refused, Hint)
    ->  Cause = hinted(Cause0, Hint)
    ;   Cause = Cause0
    ).

% A limit is passed wherever the search happens to be, so its place rules nothing out.
suspect(_, over_limit(_, _, _), _, _Any) :- !.
suspect(M, _, Where, Key) :-
    ( rule(M, _, Key, _, Where) ; computed(M, Key, _, Where) ).

from_free_variable(answer_not_ground(_)).
from_free_variable(weight_not_ground(_)).
from_free_variable(optional_not_ground(_)).
from_free_variable(still_waiting(_)).
from_free_variable(prolog(error(instantiation_error, _))).
from_free_variable(over_limit(_, _, _)).

% A variable of the head is the second guess: it is free only if the caller left it so.
late_goal(M, Asked, Refused, late_goal(Place, GoalText, VariableText, AtomText)) :-
    member(Known, [head, nothing]),
    rule(M, _, Key, rule(Head, Items, _, _, Names), Where),
    leads_to(M, Asked, Key),
    ( Known == head -> Given = Head ; Given = [] ),
    ordered_steps(M, Key, Items, Given, Steps),
    append(Before, [step(item(_, derived, Atom, _, _), _, _)|After], Steps),
    key(Atom, Callee),
    leads_to(M, Callee, Refused),
    maplist(arg(1), Before, Earlier),
    other_variables(Atom, Given-Earlier, Free),
    member(step(item(_, opaque, Goal, Shared, _), _, _), After),
    shared_variables(Free, Shared, [Variable|_]),
    where_text(Where, Place),
    shown(Goal, Names, GoalText),
    shown(Variable, Names, VariableText),
    shown(Atom, Names, AtomText).

leads_to(M, From, To) :-
    (   From = To -> true ; reaches(M, values, From, To) ).
