:- module(pyneuro_repl_listing, []).
:- use_module('../store').
:- use_module([editing, python, scope]).

/** <module> listing/1 for the model's predicates

In `user` each of them is one clause that calls the model's, which would tell a reader nothing.
*/

% What is printed here leaves listing/1 no clauses of its own to print.
:- multifile prolog:locate_clauses/2.
prolog:locate_clauses(Qualified, []) :-
    strip_module(user:Qualified, user, Spec),
    ( atom(Spec) -> Key = Spec/_ ; nonvar(Spec), Key = Spec ),
    \+ \+ forwarded(Key),
    model_module(M),
    forall(forwarded(Key), ( list_predicate(M, Key), nl )).

list_predicate(M, Key) :-
    (   neural(M, Key)
    ->  key_text(Key, Name),
        ask(rule_texts(Name), Rules),
        forall(member(Rule, Rules), format('~w.~n', [Rule]))
    ;   forall(helper(M, Key, clause(Head, Body, Names), _), list_clause(Head, Body, Names)),
        forall(input(M, Key, Shape, _), list_input(M, Key, Shape))
    ).

list_input(M, Key, Shape) :-
    key(Atom, Key),
    ( Shape == none -> Fact = Atom ; Fact = ::(Value, Atom) ),
    forall(computed(M, Key, clause(Value, Atom, Body, Names), _), list_clause(Fact, Body, Names)),
    forall(current_fact(Fact, Example),
           (   format('~q.', [Fact]),
               ( Example == none -> nl ; format('  % in ~q~n', [Example]) )
           )).

list_clause(Head, Body, Names) :-
    portray_clause(current_output, (Head :- Body), [variable_names(Names)]).
