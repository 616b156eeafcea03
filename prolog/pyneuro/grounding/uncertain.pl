:- module(pyneuro_uncertain, [generate_uncertain/1, solve/5, located/2]).
:- use_module(['../errors', '../store']).
:- use_module(['../language/choices', '../language/goals', '../language/probabilities']).
:- use_module([formulas, purity]).

/** <module> Clauses that find what may hold, and note what it depends on

Where a probability is asked, the model's ordinary predicates run in a second form, which is tabled and has one
more argument: the literals that must be true.

    c(X) :- a(X), \+ b(X), X > 1.
    'may c/1'(X, [A, NotB]) :- may_hold('may a/1'(X), A), <each derivation of b(X), for a new node>, X > 1.

Facts, inputs, built-ins and certain predicates with a cut run as they are.
*/

:- meta_predicate located(+, 0).

%!  generate_uncertain(+M) is det.
generate_uncertain(M) :-
    findall(Key, ( distinct(Key, helper(M, Key, _, _)), is_followed(M, Key) ), Keys),
    forall(member(Key, Keys), assertz(memo(M, followed(Key), true))),
    forall(( member(Key, Keys), helper(M, Key, Clause, Where) ), at(model, Where, add_clause(M, Clause, Where))).

% A certain predicate is tabled too, as in ProbLog, and may call an uncertain goal that it is given.
is_followed(M, Key) :-
    (   uncertain(M, Key)
    ->  key(Any, Key),
        aggregate_all(count, helper(M, Key, _, _), Written),
        (   predicate_property(M:Any, number_of_clauses(Count)), Count > Written
        ->  once(helper(M, Key, _, Where)),
            refuse(model, Where, needs_certain(assertz/1, Key))
        ;   true
        )
    ;   \+ \+ ( helper(M, Key, clause(_, Body, _), _), Body \== true ),
        \+ ( helper(M, Key, clause(_, Body, _), _), has_cut(M, Body) ),
        \+ ( key(Any, Key), predicate_property(M:Any, tabled) ),
        as_written(M, Key)
    ).

has_cut(M, Goal) :-
    once(goal_call(M, Goal, _, !, _)).

add_clause(M, clause(Head, Body, _), Where) :-
    next_number(M, sites, Site),
    assertz(site(M, Site, Where)),
    body(Body, M-Site, Literals, [], Code),
    atom_goal(may, Head, [Literals], May),
    assertz(M:(May :- Code)).

%!  solve(+M, +Site, +Goal, -Literals, ?Rest) is nondet.
%   Goal may hold. The difference list has what that depends on.
solve(M, Site, Goal, Literals, Rest) :-
    nb_linkval(pyneuro_site, Site),
    must_be(callable, Goal),
    body(Goal, M-Site, Own, OwnRest, Code),
    call(M:Code),
    Own-OwnRest = Literals-Rest.

%!  located(+M, :Goal) is nondet.
%   What Goal throws is given the place of the last clause that called a built-in.
located(M, Goal) :-
    nb_setval(pyneuro_site, none),
    catch(Goal, error(Formal, Context), located_error(M, error(Formal, Context))).

located_error(M, Error) :-
    nb_getval(pyneuro_site, Site),
    (   site(M, Site, Where), Error \= error(resource_error(_), _)
    ->  at(grounding, Where, throw(Error))
    ;   throw(Error)
    ).

% All up to the last cut runs as it is.
body(Body, Context, Literals, Rest, Code) :-
    Context = M-_,
    conjuncts(Body, Goals),
    (   reverse(Goals, Reversed),
        append(Later, [Cut|Earlier], Reversed),
        has_cut(M, Cut)
    ->  ( Later = [Last|_], is_choice_goal(Last) -> wrong(Context, cut_in_choice) ; true ),
        maplist(reversed_conjunction, [[Cut|Earlier], Later], [Before, After]),
        plain(Before, cut, Context, Plain),
        goal(After, Context, Literals, Rest, Followed),
        Code = (Plain, Followed)
    ;   goal(Body, Context, Literals, Rest, Code)
    ).

reversed_conjunction(Reversed, Conjunction) :-
    reverse(Reversed, Goals),
    conjunction(Goals, Conjunction).

% If Goal is certain, Literals and Rest are made one variable here.
goal(Goal, Context, Literals, Rest, Code) :-
    Context = M-Site,
    (   var(Goal)
    ->  Code = pyneuro_uncertain:solve(M, Site, Goal, Literals, Rest)
    ;   is_choice_goal(Goal)
    ->  Goal = _:choose(Choice, Variables, Needed, Chances, Count, Position),
        Code = ( pyneuro_formulas:outcome(M, Choice, Variables, Needed, Chances, Count, Position, Node),
                 Literals = [Node|Rest] )
    ;   callable(Goal), key(Goal, Key), memo(M, followed(Key), _)
    ->  atom_goal(may, Goal, [], May),
        Code = ( pyneuro_formulas:may_hold(M:May, Node), ( Node == 0 -> Literals = Rest ; Literals = [Node|Rest] ) )
    ;   callable(Goal), key(Goal, Key), \+ defined(M, Key), construct(Goal, Context, Literals, Rest, Code)
    ->  true
    ;   Literals = Rest,
        plain(Goal, goal, Context, Code)
    ).

construct(Own:Goal, M-Site, Literals, Rest, Code) :-
    Own == M,
    goal(Goal, M-Site, Literals, Rest, Code).
construct((A, B), Context, Literals, Rest, (First, Second)) :-
    goal(A, Context, Literals, Middle, First),
    goal(B, Context, Middle, Rest, Second).
construct((A ; B), Context, Literals, Rest, Code) :-
    (   nonvar(A), A =.. [Arrow, If, Then], memberchk(Arrow, [->, *->])
    ->  conditional(Arrow, If, Then, B, Context, Literals, Rest, Code)
    ;   maplist(branch(Context, Literals, Rest), [A, B], [Left, Right]),
        Code = (Left ; Right)
    ).
construct(\+ Goal, Context, Literals, Rest, Code) :-
    Context = _-Site,
    body(Goal, Context, Inner, End, Proved),
    (   Inner == End
    ->  Literals = Rest,
        Code = (\+ Proved)
    ;   End = [],
        Code = ( pyneuro_formulas:new_node(Node),
                 (   Proved, pyneuro_formulas:add_derivation(Node, Inner), fail
                 ;   pyneuro_formulas:negation(Node, Site, Literal)
                 ),
                 Literals = [Literal|Rest] )
    ).
construct(Goal, Context, Literals, Rest, Code) :-
    Context = M-Site,
    (   compound(Goal), compound_name_arguments(Goal, call, [Closure|More])
    ->  Code = pyneuro_uncertain:solve_closure(M, Site, Closure, More, Literals, Rest)
    ;   meaning(Goal, M, Meaning),
        goal(Meaning, Context, Literals, Rest, Code)
    ).

branch(Context, Literals, Rest, Goal, (Code, Own-OwnRest = Literals-Rest)) :-
    goal(Goal, Context, Own, OwnRest, Code).

conditional(Arrow, If, Then, Else, Context, Literals, Rest, Code) :-
    Context = M-Site,
    (   uncertain_call(M, If, _)
    ->  ( Arrow == (->) -> Check = pyneuro_uncertain:require_ground(M, Site, If) ; Check = true ),
        goal(( If, Then ; \+ If, Else ), Context, Literals, Rest, Either),
        Code = (Check, Either)
    ;   plain(If, goal, Context, Test),
        maplist(branch(Context, Literals, Rest), [Then, Else], [Left, Right]),
        Guarded =.. [Arrow, Test, Left],
        Code = (Guarded ; Right)
    ).

meaning((If -> Then), _, (If -> Then ; fail)).
meaning((If *-> Then), _, (If, Then)).
meaning(not(Goal), _, \+ Goal).
meaning({Goal}, M, Goal) :- \+ current_predicate(M:{}/1).
meaning(once(Goal), _, (Goal -> true)).
meaning(ignore(Goal), _, (Goal -> true ; true)).
meaning(forall(If, Then), _, \+ (If, \+ Then)).
meaning(Goal, _, ( Lists = Empty ; Lists = Longer, Call, call(Next) )) :-
    compound(Goal),
    compound_name_arguments(Goal, maplist, [Closure|Lists]),
    same_length(Lists, Empty),
    maplist(list_parts, Empty, Longer, Heads, Tails),
    Call =.. [call, Closure|Heads],
    Next =.. [maplist, Closure|Tails].
meaning(foldl(Closure, List, Start, End), _,
        ( List = [], End = Start ; List = [Head|Tail], call(Closure, Head, Start, Next),
          call(foldl(Closure, Tail, Next, End)) )).

list_parts([], [Head|Tail], Head, Tail).

:- public solve_closure/6, require_ground/3.
solve_closure(M, Site, Closure, More, Literals, Rest) :-
    nb_linkval(pyneuro_site, Site),
    strip_module(M:Closure, Own, Plain),
    must_be(callable, Plain),
    Plain =.. Given,
    append(Given, More, All),
    Goal =.. All,
    solve(M, Site, Own:Goal, Literals, Rest).

require_ground(M, Site, Goal) :-
    ( ground(Goal) -> true ; wrong(M-Site, uncertain_first(Goal)) ).

plain(Goal, Position, Context, Code) :-
    Context = M-Site,
    (   uncertain_call(M, Goal, Key)
    ->  key(Goal, Construct),
        ( Position == cut -> wrong(Context, cut_after_uncertain(Key)) ; wrong(Context, needs_certain(Construct, Key)) )
    ;   translate_goal(M, Goal, Translated, _),
        ( cannot_throw(M, Goal) -> Code = Translated ; Code = (nb_linkval(pyneuro_site, Site), Translated) )
    ).

cannot_throw(M, Goal) :-
    callable(Goal),
    key(Goal, Key),
    ( memberchk(Key, [true/0, (=)/2, (\=)/2, (==)/2, (\==)/2]) -> true ; input(M, Key, _, _) ).

uncertain_call(M, Goal, Key) :-
    goal_call(M, Goal, _, _, Key),
    uncertain(M, Key),
    !.

wrong(M-Site, Cause) :-
    ( site(M, Site, Where) -> true ; Where = nowhere ),
    refuse(model, Where, Cause).
