:- module(pyneuro_formulas,
          [ forget_formulas/0, drop_large_tables/0, new_node/1, add_derivation/2, may_hold/2, negation/3, outcome/8,
            note_ask/2, take_chance/2, take_formulas/4, choice_texts/3, site_place/3 ]).
:- use_module(['../../pyneuro', '../errors', '../store']).
:- use_module('../language/choices').

/** <module> The ground program behind a probability

Every answer that holds in some world is a *node*, with a number from 1 up. So is each outcome of a choice. A
*derivation* says that a node holds if some literals do: nodes, or minus a node for its negation. With

    0.5 :: a.  0.5 :: b.  c :- a, \+ b.

c could be node 1, derived from [2, -4]. Node 2 is a, derived from the outcome 3, and so on. What is certain
is the node 0, and is left out of derivations. All state belongs to the calling thread.
*/

:- thread_local derivation/2, negated/2, ask/2.
:- thread_local choice/5.         % its first outcome's node, how many it has, its site, its variables, its numbers
:- thread_local chance/2.         % a choice, and the neural atom that it is waiting for
:- thread_local named/3.          % a choice, its site, its variables

most_table_bytes(100_000_000).

%!  forget_formulas is det.
%   Start another world. Its nodes are numbered on from the last one's.
forget_formulas :-
    ( nb_current(pyneuro_nodes, _) -> true ; nb_setval(pyneuro_nodes, 1) ),
    nb_setval(pyneuro_evidence, unknown),
    maplist(drop_trie, [pyneuro_choices, pyneuro_answers]).

drop_trie(Name) :-
    ( nb_current(Name, Old), is_trie(Old) -> trie_destroy(Old) ; true ),
    nb_setval(Name, none).

own_trie(Name, Trie) :-
    nb_getval(Name, Found),
    ( Found == none -> trie_new(Trie), nb_setval(Name, Trie) ; Trie = Found ).

%!  drop_large_tables is det.
%   Between two questions. Later ones derive again what they need, from the same choices.
drop_large_tables :-
    statistics(table_space_used, Bytes),
    ( nb_current(pyneuro_other_tables, Others) -> true ; Others = 0 ),
    most_table_bytes(Most),
    (   Bytes - Others > Most
    ->  abolish_table_subgoals(may_hold(_, _)),
        drop_trie(pyneuro_answers),
        statistics(table_space_used, Left),
        nb_setval(pyneuro_other_tables, Left)
    ;   true
    ).

%!  new_node(-Node) is det.
new_node(Node) :-
    new_nodes(1, Node).

new_nodes(Count, First) :-
    nb_getval(pyneuro_nodes, First),
    Next is First + Count,
    nb_linkval(pyneuro_nodes, Next).

%!  add_derivation(+Node, +Literals) is det.
add_derivation(Node, Literals) :-
    assertz(derivation(Node, Literals)).

%!  may_hold(:Clauses, -Node) is nondet.
%   call(Clauses, Literals) gives each derivation. An answer has a node for each variant of the call, since a
%   call that is less bound may have other derivations.
:- table may_hold/2.
may_hold(Clauses, Node) :-
    new_node(Call),
    ( ground(Clauses) -> Answer = Call ; true ),
    call(Clauses, Literals),
    (   Literals == []
    ->  Node = 0
    ;   ( var(Answer) -> answer_node(Call-Clauses, Node) ; Node = Answer ),
        assertz(derivation(Node, Literals))
    ).

answer_node(Answer, Node) :-
    own_trie(pyneuro_answers, Answers),
    ( trie_lookup(Answers, Answer, Node) -> true ; new_node(Node), trie_insert(Answers, Answer, Node) ).

%!  negation(+Node, +Site, -Literal) is semidet.
%   Fails if Node is known to be certain. Its other derivations may still be to come.
negation(Node, Site, Literal) :-
    \+ derivation(Node, []),
    assertz(negated(Node, Site)),
    Literal is -Node.

%!  outcome(+M, +Site, +Variables, +Needed, +Chances, +Count, +Position, -Node) is det.
outcome(M, Site, Variables, Needed, Chances, Count, Position, Node) :-
    own_trie(pyneuro_choices, Choices),
    (   trie_lookup(Choices, Site-Variables, First)
    ->  true
    ;   ( ground(Needed) -> true ; refuse_open_choice(M, Site, Variables) ),
        new_nodes(Count, First),
        trie_insert(Choices, Site-Variables, First),
        (   Chances = numbers(Expressions)
        ->  site(M, Site, Where),
            chance_numbers(Expressions, grounding-Where, Numbers)
        ;   Chances = atom(Atom),
            assertz(chance(First, Atom)),
            Numbers = []
        ),
        assertz(choice(First, Count, Site, Variables, Numbers))
    ),
    Node is First + Position.

refuse_open_choice(M, Site, Variables) :-
    site(M, Site, Where),
    written_choice(M, Site, choice(Variables, Heads, _)),
    ( Heads = each(Head, _) -> true ; Heads = [Head|_] ),
    refuse(grounding, Where, choice_not_ground(Head)).

%!  note_ask(+Node, +Evidence) is det.
%   Node's probability is wanted, given the node Evidence.
note_ask(Node, Evidence) :-
    assertz(ask(Node, Evidence)).

%!  take_chance(-Choice, -Atom) is nondet.
take_chance(Choice, Atom) :-
    retract(chance(Choice, Atom)).

%!  take_formulas(-Derivations, -Choices, -Negations, -Asks) is det.
%   What is new since the last call, as pyneuro/circuits/formulas.py reads it.
take_formulas(Derivations, Choices, Negations, Asks) :-
    findall([Node|Literals], derivation(Node, Literals), Derivations),
    retractall(derivation(_, _)),
    findall([First, Count, Site, Numbers],
            ( retract(choice(First, Count, Site, Variables, Numbers)), assertz(named(First, Site, Variables)) ),
            Choices),
    findall([Node, Site], retract(negated(Node, Site)), Negations),
    findall([Node, Evidence], retract(ask(Node, Evidence)), Asks).

%!  choice_texts(+M, -Choices, -Texts) is det.
%   For each choice that was taken in this world: its place, the body of its clause, and its outcomes.
choice_texts(M, Choices, Texts) :-
    findall(First-[Place, BodyText|HeadTexts],
            ( retract(named(First, Site, Variables)),
              site_place(M, Site, Place),
              written_choice(M, Site, choice(Variables, Written, Body)),
              (   Written = each(Head, Goal) -> findall(Head, M:Goal, Heads) ; Heads = Written ),
              maplist(term_text, [Body|Heads], [BodyText|HeadTexts])
            ),
            Pairs),
    pairs_keys_values(Pairs, Choices, Texts).

%!  site_place(+M, +Site, -Text) is det.
site_place(M, Site, Text) :-
    once(site(M, Site, Where)),
    where_text(Where, Text).
