:- module(pyneuro_failures, [failures/4, failure_text/3]).
:- use_module(['../errors', '../store']).
:- use_module(bodies).

/** <module> Why an atom has no proof */

%!  failures(+M, +Atom, +Levels, -Failures) is det.
%   Failures has [Rule, Reached, Goal, Below] for each rule of Atom's predicate. Goal is the text of the
%   goal that stopped the attempt which got furthest, after Reached others; it is @(none) if the rule's head
%   does not match. Below has the failures of that goal, if it is neural, down to Levels deep.
failures(M, Atom, Levels, Failures) :-
    failures(M, Atom, Levels, [], Failures).

failures(M, Atom, Levels, Above, Failures) :-
    key(Atom, Key),
    findall([Index|Failure],
            ( rule(M, Index, Key, _, _), failure(M, Atom, Index, Levels, [Atom|Above], Failure) ),
            Failures).

failure(M, Atom, Index, Levels, Above, [Reached, Text, Below]) :-
    copy_term(Atom, Head),
    (   rule_steps(M, Head, Index, Steps)
    ->  Furthest = furthest(-1, true),
        \+ attempt(Steps, M, 0, Furthest),
        Furthest = furthest(Reached, Goal),
        term_text(Goal, Text),
        (   Levels > 1, key(Goal, Key), neural(M, Key), \+ ( member(Open, Above), Open =@= Goal )
        ->  Deeper is Levels - 1,
            failures(M, Goal, Deeper, Above, Below)
        ;   Below = []
        )
    ;   [Reached, Text, Below] = [-1, @(none), []]
    ).

% A test may run ahead of the goal that would have kept a wrong type from it.
attempt([], _, _, _).
attempt([Written-Goal|Steps], M, Count, Furthest) :-
    (   catch(M:Goal, error(type_error(_, _), _), fail)
    *-> Next is Count + 1,
        attempt(Steps, M, Next, Furthest)
    ;   arg(1, Furthest, Best),
        Count > Best,
        nb_setarg(1, Furthest, Count),
        nb_setarg(2, Furthest, Written),
        fail
    ).

%!  failure_text(+M, +Atom, -Text) is det.
%   The failures of the rules whose heads match, a line each, for an error message.
failure_text(M, Atom, Text) :-
    failures(M, Atom, 3, Failures),
    with_output_to(string(Text), print_failures(M, Failures, 2)).

print_failures(M, Failures, Indent) :-
    exclude([[_, Reached|_]]>>(Reached < 0), Failures, Matching),
    (   Matching == [], Failures \== []
    ->  format('~n~*cno rule''s head matches it', [Indent, 0' ])
    ;   forall(member([Index, _, Goal, Below], Matching),
               (   rule(M, Index, _, _, Where),
                   where_text(Where, Place),
                   format('~n~*c~w: ~w fails', [Indent, 0' , Place, Goal]),
                   Deeper is Indent + 2,
                   print_failures(M, Below, Deeper)
               ))
    ).
