:- module(pyneuro_dilp_known, [read_known/7]).
:- use_module(known, [text_terms/2]).

/** <module> Sorting a user's known rules

Predicates that do not depend on the target are background. The others take part in
forward chaining, so each of their clauses is cut into the literals that depend on the
target, and a condition on the clause's variables.
*/

%!  read_known(+Text, +Target, +Renamed, -Background, -Dependent, -Clauses, -Listing) is det.
%   Target and the items of Background and Dependent are [Name, Arity]; Dependent starts
%   with Target. Listing has the texts of all the terms, with the target called Renamed.
%   A clause is [Head, Literals, Count, Condition]: Head is a position in Dependent, a
%   literal is such a position and its variables' numbers, and Condition is a goal's text
%   in the Count variables A, B, ..., of which the head has the first.
read_known(Text, Target, Renamed, Background, Dependent, Clauses, Listing) :-
    text_terms(Text, Terms),
    convlist(as_rule, Terms, Rules),
    dependent(Rules, [Target], Dependent),
    findall(Key, distinct(Key, ( member(Head-_, Rules), key(Head, Key), \+ memberchk(Key, Dependent) )), Background),
    convlist(cut_up(Dependent), Rules, Clauses),
    convlist(listed(Target, Renamed), Terms, Listing).

as_rule(term(_, Term, _), Head-Body) :-
    Term \= (:- _),
    ( Term = (Head :- Body) -> true ; Head = Term, Body = true ).

key(Goal, [Name, Arity]) :-
    callable(Goal),
    functor(Goal, Name, Arity).

mentions(Keys, Term) :-
    sub_term(Goal, Term),
    is_one_of(Keys, Goal),
    !.

dependent(Rules, Keys0, Keys) :-
    (   member(Head-Body, Rules), key(Head, Key), \+ memberchk(Key, Keys0), mentions(Keys0, Body)
    ->  append(Keys0, [Key], Keys1),
        dependent(Rules, Keys1, Keys)
    ;   Keys = Keys0
    ).

cut_up(Dependent, Rule, [Position, Literals, Count, Condition]) :-
    copy_term(Rule, Head-Body),
    flat(Dependent, Head, [Position|Own]-HeadTests),
    comma_list(Body, Goals),
    partition(is_one_of(Dependent), Goals, Reads, Others),
    (   ( Reads = [_, _, _|_] ; mentions([[!, 0]|Dependent], Others) )
    ->  format(string(Message),
               "a known rule for ~q may use at most two goals that depend on the target, \c
                none of them inside another goal, and no cut", [Head]),
        throw(error(format("~s", [Message]), _))
    ;   true
    ),
    maplist(flat(Dependent), Reads, Pairs),
    pairs_keys_values(Pairs, Flat, Tests),
    % A plain variable stands for itself, so that the condition ranges over no more than it must.
    foldl(same_or_test, HeadTests, []-[], Seen-HeadGoals),
    append(Tests, BodyTests),
    foldl(same_or_test_anywhere, BodyTests, HeadGoals, Equations),
    term_variables(Own-Seen-Flat, Variables),
    numbervars(Variables, 0, Count),
    mapsubterms(variable_number, Flat, Literals),
    append([[true], Equations, Others], All),
    comma_list(Conjunction, All),
    numbervars(Conjunction, Count, _, [singletons(true)]),
    format(string(Condition), "(~q)", [Conjunction]).

is_one_of(Keys, Goal) :-
    key(Goal, Key),
    memberchk(Key, Keys).

flat(Dependent, Goal, [Position|Variables]-Tests) :-
    key(Goal, Key),
    once(nth0(Position, Dependent, Key)),
    Goal =.. [_|Arguments],
    pairs_keys_values(Tests, Variables, Arguments).

same_or_test(Variable-Argument, Seen-Goals0, [Variable|Seen]-Goals) :-
    (   var(Argument), free_of_var(Argument, Seen)
    ->  Variable = Argument, Goals = Goals0
    ;   Goals = [Variable = Argument|Goals0]
    ).

same_or_test_anywhere(Variable-Argument, Goals0, Goals) :-
    ( var(Argument) -> Variable = Argument, Goals = Goals0 ; Goals = [Variable = Argument|Goals0] ).

variable_number('$VAR'(Number), Number).

listed(Target, Renamed, term(_, Term, Names), Text) :-
    Term \= (:- use_module(library(pyneuro))),
    Target = [Name, Arity],
    Term \= (:- table Name/Arity),
    (   Term = (:- _) -> New = Term
    ;   Term = (Head :- Body)
    ->  comma_list(Body, Goals),
        maplist(renamed(Target, Renamed), [Head|Goals], [NewHead|NewGoals]),
        comma_list(NewBody, NewGoals),
        New = (NewHead :- NewBody)
    ;   renamed(Target, Renamed, Term, New)
    ),
    with_output_to(string(Text), portray_clause(current_output, New, [variable_names(Names)])).

renamed(Target, Renamed, Goal, New) :-
    ( key(Goal, Target) -> Goal =.. [_|Arguments], New =.. [Renamed|Arguments] ; New = Goal ).
