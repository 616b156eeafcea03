:- module(pyneuro_probable,
          [generate_probabilities/1, asks_probability/2, probability_atoms/3, probability_text/2]).
:- use_module(['../errors', '../store']).
:- use_module(['../language/expressions', '../language/goals', '../language/probabilities']).
:- use_module([budget, formulas, uncertain]).

/** <module> Asking for probabilities: from a rule, or as a query; each given the model's evidence */

:- thread_local text/2.           % a node that was asked directly, and how its answer reads

%!  generate_probabilities(+M) is det.
generate_probabilities(M) :-
    (   has_probabilities(M)
    ->  generate_uncertain(M),
        assertz(M:('probability of'(Goal, Given, Node) :- pyneuro_probable:ask(M, Goal, Given, Node))),
        assertz(M:('possible answer'(Atom) :- pyneuro_probable:possible_answer(M, Atom)))
    ;   true
    ).

:- public ask/4, possible_answer/2.
ask(M, Goal, Given, Node) :-
    drop_large_tables,
    located(M, ( node_of(M, Goal, Node), evidence_node(M, Given, Evidence) )),
    note_ask(Node, Evidence).

% What the rule has left unbound takes each value for which the goal may hold.
possible_answer(M, Atom) :-
    (   ground(Atom)
    ->  true
    ;   key(Atom, Key),
        memo(M, probability(Key), Atom-Goal),
        located(M, findall(Atom, solve(M, none, Goal, _, []), Found)),
        sort(Found, Answers),
        member(Atom, Answers)
    ).

node_of(M, Goal, Node) :-
    new_node(Node),
    forall(solve(M, none, Goal, Literals, []), add_derivation(Node, Literals)).

% It is 0 if there is none.
evidence_node(M, Given, Node) :-
    own_evidence(M, Own),
    (   strip_module(Given, _, true)
    ->  Node = Own
    ;   node_of(M, Given, More),
        exclude(==(0), [Own, More], Literals),
        new_node(Node),
        add_derivation(Node, Literals)
    ).

own_evidence(M, Node) :-
    (   nb_getval(pyneuro_evidence, Node), Node \== unknown
    ->  true
    ;   findall(Sign-Goal, evidence(M, Sign, Goal), Pairs),
        maplist(evidence_literal(M), Pairs, Literals),
        ( Literals == [] -> Node = 0 ; new_node(Node), add_derivation(Node, Literals) ),
        nb_setval(pyneuro_evidence, Node)
    ).

evidence(M, Sign, Goal) :-
    member(Evidence-Truth, [evidence(Goal)-true, evidence(Goal, Truth)-Truth]),
    key(Evidence, Key),
    defined(M, Key),
    solve(M, none, Evidence, Literals, []),
    Truth \== none,
    (   Literals == [], ground(Evidence), callable(Goal), memberchk(Truth-Sign, [true-1, false-(-1)])
    ->  true
    ;   clause_place(M, Evidence, Where),
        refuse(grounding, Where, bad_evidence(Evidence))
    ).

evidence_literal(M, Sign-Goal, Literal) :-
    ( Sign > 0 -> Said = evidence(Goal, true) ; Said = evidence(Goal, false) ),
    at_clause(M, [Said, evidence(Goal)], node_of(M, Goal, Node)),
    Literal is Sign * Node.

% An error that no clause of Goal owns, such as an unknown predicate, belongs to the clause that asks.
:- meta_predicate at_clause(+, +, 0).
at_clause(M, Heads, Goal) :-
    catch(located(M, Goal),
          error(existence_error(procedure, _:Key), _),
          ( ( member(Head, Heads), clause_place(M, Head, Where), Where \== nowhere -> true ; Where = nowhere ),
            unknown(M, Key, Where)
          )).

clause_place(M, Head, Where) :-
    key(Head, Key),
    (   helper(M, Key, clause(Written, _, _), Where), \+ Written \= Head
    ->  true
    ;   ( input(M, Key, _, Where) -> true ; Where = nowhere )
    ).

%!  asks_probability(+M, +Goal) is semidet.
%   The query Goal is for a probability, not for the value of a neural atom or an input.
asks_probability(M, Goal) :-
    has_probabilities(M),
    key(Goal, Key),
    \+ valued(M, Key).

%!  probability_atoms(+M, +Goal, -Atoms) is det.
%   Atoms has a hidden atom for each answer of Goal. query(G) stands for the model's own queries.
probability_atoms(M, Goal, Atoms) :-
    Key = 'direct probability'/1,
    (   Goal = query(Own)
    ->  ( defined(M, query/1) -> true ; refuse(grounding, nowhere, no_queries) ),
        within_limits(M, Key, located(M, findall(Own, solve(M, none, Goal, _, []), Listed))),
        findall(Each, distinct(Each, member(Each, Listed)), Goals)
    ;   Goals = [Goal]
    ),
    findall(Text-Node,
            ( member(Asked, Goals),
              within_limits(M, Key, at_clause(M, [query(Asked)], answers(M, Asked, Answers))),
              member(Text-Node, Answers)
            ),
            Pairs),
    findall('direct probability'(Node),
            ( distinct(Text, member(Text-Node, Pairs)), assertz(text(Node, Text)) ),
            Atoms).

answers(M, Asked, Answers) :-
    drop_large_tables,
    must_be(callable, Asked),
    (   ( probability_form(M, Asked, Goal, Written) ; Asked = 'probability of'(Goal, Written) )  % the prompt's form
    ->  true
    ;   Goal = Asked,
        Written = true
    ),
    ( is_list(Written) -> conjunction(Written, Given) ; Given = Written ),
    findall(Goal-Literals, solve(M, none, Goal, Literals, []), Found),
    (   member(Open-_, Found), \+ ground(Open), \+ is_whole(Goal)
    ->  clause_place(M, query(Goal), Where),
        refuse(grounding, Where, answer_not_ground(Open))
    ;   ( Found == [] ; is_whole(Goal) )
    ->  pairs_values(Found, Whole),
        Groups = [Goal-Whole]
    ;   keysort(Found, Sorted),
        group_pairs_by_key(Sorted, Groups)
    ),
    findall(Text-Node,
            ( member(Goal-Derivations, Groups),
              term_text(Asked, Text),
              new_node(Node),
              maplist(add_derivation(Node), Derivations),
              evidence_node(M, Given, Evidence),
              note_ask(Node, Evidence)
            ),
            Answers).

% A negation binds nothing, so it has one answer whatever its variables.
is_whole(Goal) :-
    ( subsumes_term(\+ _, Goal) -> true ; subsumes_term(not(_), Goal) ).

%!  probability_text(+Atom, -Text) is semidet.
probability_text('direct probability'(Node), Text) :-
    text(Node, Text).
