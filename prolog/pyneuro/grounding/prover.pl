:- module(pyneuro_prover,
          [ open_prover/4, prove_in/1, change_facts/3, next_world/0, keep_share/2, prove_some/4, symbols/2,
            atom_names/1, goal_failures/2, read_query/3, asked_key/3
          ]).
:- use_module(['../errors', '../store']).
:- use_module(['../language/facts', '../language/goals', '../language/limits', '../language/source']).
:- use_module([budget, failures, formulas, probable, proof, terms, watch]).

/** <module> Proving queries, world by world

All state belongs to the calling thread, and goes with it. Python opens a
prover, and for each world changes the facts and takes the forest in pieces.

For example, with the facts `1 :: x(a). 2 :: x(b). edge(a, b). edge(b, b).` and the rules

    h(X) <= x(Y), edge(X, Y).       % rule 0
    y <= sum(h(_)).                 % rule 1

an atom gets its number when it is first asked, so the query y numbers y 0, h(a) 1 and
h(b) 2. Each grounding gives a row: -2 less the rule, the head, and what its slots hold.

    -2 1 1      h(a) reads row 1 of x's values
    -3 0 1      y reads h(a)
    -2 2 1      h(b) reads row 1 too
    -3 0 2      y reads h(b)
*/

:- thread_local pending/3.        % the goal's number, or minus that of a choice that needs Atom; Atom; label sources

%!  open_prover(+M, +Goals, +Facts, -MaxGroundings) is det.
%   Goals is a list of texts, or `labels`. Facts counts the data.
open_prover(M, Goals0, Facts, MaxGroundings) :-
    (   Goals0 == labels -> Goals = labels ; maplist(read_query(M), Goals0, Goals) ),
    start_clock,
    apply_limits(M, Facts),
    limit(M, depth, Facts, Depth),
    limit(M, groundings, Facts, MaxGroundings),
    new_proof(Proof),
    nb_setval(pyneuro_prover, prover(M, Proof, Depth, Goals)),
    nb_setval(pyneuro_reasons, 0),
    prove_in(M).

%!  prove_in(+Home) is det.
%   Use the clauses that generate_provers/3 put in the module Home.
prove_in(Home) :-
    nb_setval(pyneuro_home, Home).

%!  read_query(+M, +Text, -Goal) is det.
read_query(M, Text, Goal) :-
    read_goal(M, Text, Goal),
    (   \+ callable(Goal)
    ->  refuse(grounding, nowhere, bad_query(Goal))
    ;   ( key(Goal, Key), valued(M, Key) ; asks_probability(M, Goal) )
    ->  true
    ;   predicate_property(M:Goal, defined)
    ->  refuse(grounding, nowhere, bad_query(Goal))
    ;   key(Goal, Key), unknown(M, Key, nowhere)
    ).

%!  change_facts(+M, +Action, +Relations) is det.
%   Action is add, drop, or clear for all of a predicate's facts. A relation
%   is [Name, Arity, Columns, Encoded]; an encoded one has cells for terms.
change_facts(M, Action, Relations) :-
    forall(member([Name, Arity, Columns0, Encoded], Relations),
           (   Action == clear
           ->  functor(Atom, Name, Arity),
               fact_goal(M, Atom, _, Fact),
               retractall(M:Fact)
           ;   ( Encoded == @(true) -> maplist(maplist(from_cell), Columns0, Columns) ; Columns = Columns0 ),
               stored_goal(each, Name/Arity, Columns, [Action], Each),
               call(M:Each)
           )).

%!  next_world is det.
%   Forget the last world's atoms, and list this one's queries.
next_world :-
    nb_getval(pyneuro_prover, prover(M, Proof, _, Goals)),
    abolish_private_tables,
    forget_atoms(Proof),
    forget_formulas,
    (   Goals == labels
    ->  forall(output(M, Key, _, _, Where), at(grounding, Where, list_labelled(M, Key)))
    ;   forall(nth0(Number, Goals, Goal), list_answers(M, Number, Goal))
    ).

%!  keep_share(+K, +N) is det.
%   Of N equal runs of this world's queries, keep run K, counting from 0.
keep_share(K, N) :-
    findall(pending(Number, Atom, Sources), retract(pending(Number, Atom, Sources)), All),
    length(All, Count),
    forall(( nth0(Position, All, Query), Position * N // Count =:= K ), assertz(Query)).

list_labelled(M, Key) :-
    key(Atom, Key),
    within_limits(M, Key, findall(Atom-Source, value_source(M, Atom, Source), Pairs0)),
    sort(Pairs0, Pairs),
    group_pairs_by_key(Pairs, Groups),
    forall(member(Labelled-Sources, Groups), assertz(pending(0, Labelled, Sources))).

list_answers(M, Number, Goal) :-
    (   asks_probability(M, Goal)
    ->  probability_atoms(M, Goal, Atoms)
    ;   ground(Goal)
    ->  Atoms = [Goal]
    ;   key(Goal, Key),
        holds_goal(Goal, Holds),
        within_limits(M, Key, findall(Goal, M:Holds, Found)),
        ( Found == [] -> Atoms = [Goal] ; sort(Found, Atoms) )
    ),
    forall(member(Atom, Atoms), assertz(pending(Number, Atom, []))).

%!  prove_some(-Rows, -Answers, -Computed, -More) is det.
%   Prove the next queries. Rows is a flat list of integers, as codegen.pl
%   lays them out. An answer has the fields of ProvedQuery in prover.py.
prove_some(Rows, Answers, Computed, More) :-
    nb_getval(pyneuro_prover, prover(M, Proof, Depth, Goals)),
    statistics(inferences, Start),
    findall(Answer, answer(M, Proof, Depth, Goals, Start, Answer), Bag),
    split_bag(Bag, Rows, Answers),
    take_computed(Computed),
    forall(take_chance(Choice, Atom), ( Number is -Choice, assertz(pending(Number, Atom, [])) )),
    ( pending(_, _, _) -> More = @(true) ; More = @(false) ).

% The generated clauses add their rows to the bag of the findall/3 around this call.
answer(M, Proof, Depth, Goals, Start, [Number, KeyText, Text, Id, Sources, Part, Reason]) :-
    retract(pending(Number, Atom, Sources)),
    asked_goal(M, Atom, [Proof, Depth, Found], KeyText, Goal),
    key(Atom, Key),
    nb_getval(pyneuro_home, Home),
    ( ground(Atom), within_limits(M, Key, Home:Goal) -> Id = Found ; Id = -1 ),
    ( probability_text(Atom, Text) -> true ; term_text(Atom, Text) ),
    ( Goals == labels, Number >= 0 -> part(M, Atom, Part) ; Part = @(none) ),
    ( Goals == labels, Id =:= -1 -> within_limits(M, Key, reason(M, Atom, Reason)) ; Reason = "" ),
    statistics(inferences, Now),
    ( Now - Start > 1000000 -> ! ; true ).

%!  asked_key(+M, +Atom, -Key) is det.
%   An input is asked through the hidden rule that the loader gave it.
asked_key(M, Atom, Key) :-
    key(Atom, Own),
    ( memo(M, asked_through(Own), Hidden) -> Key = Hidden ; Key = Own ).

asked_goal(M, Atom, Extra, KeyText, Goal) :-
    Atom =.. [_|Arguments],
    asked_key(M, Atom, Key),
    key_text(Key, KeyText),
    stored_goal(prove, Key, Arguments, Extra, Goal).

split_bag([], [], []).
split_bag([Entry|Entries], Rows, Answers) :-
    (   Entry = Rows-Rest
    ->  split_bag(Entries, Rest, Answers)
    ;   Answers = [Entry|More],
        split_bag(Entries, Rows, More)
    ).

part(M, Atom, Part) :-
    (   setting(M, splits, Name/2, Where)
    ->  Written =.. [Name, Atom, Found],
        translate_goal(M, Written, Goal, _),
        within_limits(M, Name/2, findall(Found, at(grounding, Where, M:Goal), Parts0)),
        sort(Parts0, Parts),
        (   Parts = [Part], ( integer(Part) ; atom(Part), memberchk(Part, [train, valid, test]) )
        ->  true
        ;   refuse(data, Where, bad_parts(Atom, Parts))
        )
    ;   Part = @(none)
    ).

% Only the first few are worth the search.
reason(M, Atom, Reason) :-
    nb_getval(pyneuro_reasons, Count),
    (   Count < 20
    ->  Next is Count + 1,
        nb_setval(pyneuro_reasons, Next),
        failure_text(M, Atom, Reason)
    ;   Reason = ""
    ).

%!  goal_failures(+Levels, -Failures) is det.
%   As failures/4, for the prover's one goal in this world.
goal_failures(Levels, Failures) :-
    nb_getval(pyneuro_prover, prover(M, _, _, [Goal])),
    key(Goal, Key),
    within_limits(M, Key, failures(M, Goal, Levels, Failures)).

%!  symbols(-AtomCount, -Symbols) is det.
%   Symbols lists by Id what slots hold: a number, or [Name, Declaration] for a weight.
symbols(AtomCount, Symbols) :-
    nb_getval(pyneuro_prover, prover(M, Proof, _, _)),
    proof_atom_count(Proof, AtomCount),
    findall(Symbol, ( symbol(Term), exported_symbol(M, Term, Symbol) ), Symbols).

exported_symbol(M, Term, Symbol) :-
    (   number(Term)
    ->  Symbol is float(Term)
    ;   term_text(Term, Text),
        member_declaration(M, Term, Index),
        Symbol = [Text, Index]
    ).

%!  atom_names(-Names) is det.
%   Names is [Id, Text] for each atom proved in this world.
atom_names(Names) :-
    nb_getval(pyneuro_prover, prover(_, Proof, _, _)),
    proof_atoms(Proof, Atoms),
    entry_atoms(Atoms, Pairs),
    maplist(atom_name, Pairs, Names).

atom_name(Id-Atom, [Id, Text]) :-
    format(string(Text), '~W', [Atom, [quoted(true), max_depth(20)]]).
