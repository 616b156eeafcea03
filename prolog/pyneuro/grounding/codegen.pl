:- module(pyneuro_codegen, [generate_predicates/1, generate_provers/1, generate_provers/3]).
:- use_module(['../errors', '../store']).
:- use_module('../language/goals').
:- use_module([bodies, budget, proof, slots]).

/** <module> The clauses that prove a model's atoms

Each declared predicate Key gets some of these, in the model's module:

  | 'fact Key'(Args, Row) | its facts or labels in this thread; Row is where Python holds the value |
  | 'holds Key'(Args) | the atom has a proof |
  | 'table Key'(Args) | the tabled search behind 'holds' |
  | 'prove Key'(Args, Proof, Depth, Id) | the atom's number in the forest, deriving it if it is new |
  | 'rules Key'(Args, Proof, Depth, Id, Row) | a row of the forest for each grounding |
  | 'computed Key'(Args, Value, Where) | the clauses `Value :: Atom :- Goal` |

'prove' is a depth-first descent, memoised in a trie. It asks the tables only
for what it cannot do: a call that is not ground, or an atom met again while
its own proof is open.
*/

%!  generate_predicates(+M) is det.
%   All but 'prove' and 'rules'.
generate_predicates(M) :-
    forall(computed(M, Key, Clause, Where), computed_clause(M, Key, Clause, Where)),
    forall(( input(M, Key, _, _) ; neural(M, Key) ), predicate(M, Key)).

%!  generate_provers(+M) is det.
generate_provers(M) :-
    generate_provers(M, M, no_more).

no_more(_, _, _, true).

%!  generate_provers(+M, +Home, :Ending) is det.
%   Put M's 'prove' and 'rules' in the module Home. call(Ending, Index, Rule, Id, Goal) gives the
%   last goal of a rule's clause, where Id is the head's number in the forest.
:- meta_predicate generate_provers(+, +, 4).
generate_provers(M, Home, Ending) :-
    forall(( ( input(M, Key, _, _) ; neural(M, Key) ), derived(M, Key) ), prove_clause(M, Home, Key)),
    forall(rule(M, Index, _, Rule, _), rule_clause(M, Home, Ending, Index, Rule)).

predicate(M, Key) :-
    key(Atom, Key),
    Atom =.. [_|Arguments],
    holds_goal(Atom, Holds),
    fact_goal(M, Atom, _, Fact),
    key(Fact, FactKey),
    thread_local(M:FactKey),
    loader(M, Key, Fact),
    (   derived(M, Key)
    ->  stored_goal(table, Key, Arguments, [], Table),
        all_atomic(Arguments, Flat),
        add(M, (Holds :- ( Flat -> true ; pyneuro_budget:check_size(M, Key, Atom) ), Table)),
        table_clauses(M, Key, Atom, Fact, Table),
        key(Table, TableKey),
        table(M:TableKey)
    ;   Fact == Holds
    ->  true
    ;   add(M, (Holds :- Fact))
    ),
    % For goals built at run time and for the REPL. A built-in keeps its name there.
    catch(add(M, (Atom :- Holds)), error(permission_error(_, _, _), _), true).

% Only the clauses that we write are optimised: users' arithmetic keeps its errors.
add(M, Clause) :-
    optimised(assertz(M:Clause)).

add_for_rule(M, Home, Index, Clause) :-
    optimised(assertz(Home:Clause, Reference)),
    assertz(rule_clause(Reference, M, Index)).

optimised(Goal) :-
    current_prolog_flag(optimise, Old),
    setup_call_cleanup(set_prolog_flag(optimise, true), Goal, set_prolog_flag(optimise, Old)).

% 'each Key'(Columns..., Action) asserts or retracts facts that come as columns.
loader(M, Key, Fact) :-
    Fact =.. [_|Cells],
    maplist(column, Cells, Columns, Rests, Empty),
    stored_goal(each, Key, Empty, [_], Last),
    stored_goal(each, Key, Columns, [Action], This),
    stored_goal(each, Key, Rests, [Action], Next),
    Step = ( Action == add -> assertz(Fact) ; retract(Fact) -> true ),
    (   Cells == []
    ->  add(M, (This :- Step))
    ;   add(M, Last),
        add(M, (This :- Step, Next))
    ).

column(Cell, [Cell|Rest], Rest, []).

computed_clause(M, Key, clause(Value, Head, Body0, _), Where) :-
    atom_goal(computed, Head, [Value, Where], Computed),
    translate_goal(M, Body0, Body, _),
    % The last goal keeps this clause's frame on the stack, for watch.pl to find.
    at(model, Where, assertz(M:(Computed :- Body, nonvar(Where)), Reference)),
    assertz(rule_clause(Reference, M, computed(Key, Where))).

table_clauses(M, Key, Atom, Fact, Table) :-
    (   neural(M, Key)
    ->  add(M, (Table :- pyneuro_codegen:search(M, Key, Atom)))
    ;   add(M, (Table :- Fact)),
        add(M, (Table :- pyneuro_proof:computed_value(M, Atom, _, _)))
    ).

% A search is ordered for the arguments that are ground, and written when it is first needed.
:- public search/3.
search(M, Key, Atom) :-
    Atom =.. [_|Arguments],
    maplist(argument_mode, Arguments, Mode),
    (   memo(M, search(Key, Mode), Name)
    ->  true
    ;   with_mutex(pyneuro_codegen, memoized(M, search(Key, Mode), Name, search_clauses(M, Key, Mode, Name)))
    ),
    call(M:Name, Atom).

search_clauses(M, Key, Mode, Name) :-
    format(atom(Name), 'search ~w ~w', [Key, Mode]),
    forall(rule(M, Index, Key, Rule, _),
           (   Rule = rule(Head, _, _, _, _),
               given_arguments(Head, Mode, Given),
               rule_body(M, Index, Rule, Given, search, Body),
               Search =.. [Name, Head],
               add_for_rule(M, M, Index, (Search :- Body))
           )).

% In the trie an atom is its Id, -1 if it has no proof, or -2-Id while its proof is open.
prove_clause(M, Home, Key) :-
    key(Atom, Key),
    Atom =.. [_|Arguments],
    holds_goal(Atom, Holds),
    in_order(Holds, InOrder),
    stored_goal(prove, Key, Arguments, [Proof, Depth, Id], Prove),
    all_atomic(Arguments, Flat),
    new_atom(Proof, Id, New),
    proof_atoms(Fields, Atoms),
    (   neural(M, Key)
    ->  no_grounding(Atom, Proof, Deeper, Id, Unproved)
    ;   Unproved = ( \+ pyneuro_proof:record_computed(M, Atom, Id) )
    ),
    (   recursive(M, Key)
    ->  Open = ( Mark is -2 - Id, system:trie_insert(Atoms, Entry, Mark) ),
        Close = system:trie_update(Atoms, Entry, Id)
    ;   Open = system:trie_insert(Atoms, Entry, Id),
        Close = true
    ),
    add(Home,
        ( Prove :-
            Proof = Fields,
            (   ( Flat -> Entry = Atom, Terms = [] ; pyneuro_terms:atom_entry(Atom, Atoms, Entry, Terms) )
            ->  (   system:trie_lookup(Atoms, Entry, State)
                ->  (   State >= 0
                    ->  Id = State
                    ;   State < -1, Holds
                    ->  Id is -2 - State
                    )
                ;   ( Depth > 0 -> Deeper is Depth - 1 ; pyneuro_budget:over_limit(M, Key, depth) ),
                    New,
                    Open,
                    (   ( Terms == [] -> true ; system:b_setval(pyneuro_terms, Terms) ),
                        Unproved
                    ->  system:trie_update(Atoms, Entry, -1),
                        fail
                    ;   Close
                    )
                )
            ;   InOrder,
                Prove
            )
        )).

% A row is a difference list: -2-Index, the head's Id, then an integer for each slot.
rule_clause(M, Home, Ending, Index, Rule) :-
    Rule = rule(Head, _, Slots, _, _),
    rule_body(M, Index, Rule, Head, prove(Proof, Depth, Id), Body),
    Tag is -2 - Index,
    maplist(arg(3), Slots, Ids),
    append([Tag, Id|Ids], Tail, Row),
    atom_goal(rules, Head, [Proof, Depth, Id, Result], Rules),
    call(Ending, Index, Rule, Id, Last),
    add_for_rule(M, Home, Index, (Rules :- Body, Last, Result = Row-Tail)).
