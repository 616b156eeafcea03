:- module(pyneuro_proof,
          [ new_proof/1, forget_atoms/1, proof_atoms/2, proof_atom_count/2, proof_symbols/2,
            new_atom/3, first_time/2, new_symbols/5, symbol/1, number_symbol/5, run_waiting/3,
            test_threw/4, computed_value/4, value_source/3,
            record_computed/3, take_computed/1 ]).
:- use_module(library(record)).
:- use_module(['../errors', '../garbage', '../store']).
:- use_module(['../language/facts', '../language/several_labels', '../language/source']).

/** <module> What the generated clauses call while they prove */

%!  proof_atoms(?Proof, -Trie) is det.
%!  proof_atom_count(?Proof, -Count) is det.
%!  proof_symbols(?Proof, -Trie) is det.
%   The atoms met in this world, and the weight names and numbers that slots hold.
:- record proof(atoms, atom_count, symbols, symbol_count).

%!  symbol(-Symbol) is nondet.
%   The weight names and numbers that slots hold, in the order of their numbers.
:- thread_local symbol/1, computed_input/1.

%!  new_proof(-Proof) is det.
new_proof(Proof) :-
    retractall(symbol(_)),
    trie_new(Atoms),
    trie_new(Symbols),
    make_proof([atoms(Atoms), atom_count(0), symbols(Symbols), symbol_count(0)], Proof),
    nb_setval(pyneuro_atoms, Atoms),
    thread_at_exit(pyneuro_proof:free_tries(Symbols)).

%!  forget_atoms(+Proof) is det.
%   Start another world. Its atoms are numbered on from the last one's.
forget_atoms(Proof) :-
    proof_atoms(Proof, Old),
    trie_destroy(Old),
    trie_new(Atoms),
    nb_set_atoms_of_proof(Atoms, Proof),
    nb_setval(pyneuro_atoms, Atoms).

%!  new_atom(?Proof, -Id, -Goal) is det.
%   Goal takes the next number in the forest. It is nb_set_atom_count_of_proof/2 written out, to save a call.
new_atom(Proof, Id, ( Proof = Fields, Id is Count, Next is Id + 1, system:nb_setarg(2, Proof, Next) )) :-
    proof_atom_count(Fields, Count).

% Left alone, a trie or table lives until Prolog next collects atoms, which may be many groundings later.
:- public free_tries/1.
free_tries(Symbols) :-
    statistics(table_space_used, Bytes),
    abolish_private_tables,
    note_garbage(Bytes),
    trie_destroy(Symbols),
    forall(( nb_current(pyneuro_atoms, Atoms), is_trie(Atoms) ), trie_destroy(Atoms)).

%!  first_time(+Proof, +Grounding) is semidet.
first_time(Proof, Grounding) :-
    proof_atoms(Proof, Atoms),
    trie_insert(Atoms, '$seen'(Grounding), 0).

%!  new_symbols(+Proof, +Entry, +Symbols, +Where, -First) is det.
%   Give Symbols consecutive numbers, and keep the first under Entry.
new_symbols(Proof, Entry, Symbols, Where, First) :-
    check_nesting(Symbols, grounding, Where),
    proof_symbols(Proof, Trie),
    proof_symbol_count(Proof, Count),
    First is Count,
    trie_insert(Trie, Entry, First),
    foldl(keep_symbol, Symbols, First, Next),
    nb_set_symbol_count_of_proof(Next, Proof).

keep_symbol(Symbol, Id, Next) :-
    assertz(symbol(Symbol)),
    Next is Id + 1.

%!  number_symbol(+Proof, +Number, +Name, +Where, -Id) is det.
%   Name is the variable that holds Number.
number_symbol(Proof, Number, Name, Where, Id) :-
    proof_symbols(Proof, Symbols),
    (   number(Number), trie_lookup(Symbols, Number, Id)
    ->  true
    ;   finite(Number)
    ->  new_symbols(Proof, Number, [Number], Where, Id)
    ;   refuse(grounding, Where, not_a_number(Name, Number))
    ).

%!  run_waiting(+Tests, +Where, +Names) is semidet.
%   Run the tests that could not run in their place.
run_waiting(Tests, Where, Names) :-
    (   member(waiting(Done, Needs, Goal, _, M), Tests), var(Done), ground(Needs)
    ->  once(M:Goal),
        Done = true,
        run_waiting(Tests, Where, Names)
    ;   member(waiting(Done, _, _, Written, _), Tests), var(Done)
    ->  refuse(grounding, Where, still_waiting(Written), Names)
    ;   true
    ).

%!  test_threw(+Error, +M, +Guard, +Where) is failure.
%   A test ran ahead of Guard, and threw. That counts only if Guard holds.
test_threw(Error, M, Guard, Where) :-
    (   Error = error(Formal, _), Formal \= pyneuro(_, _, _), \+ catch(M:Guard, error(_, _), true)
    ->  fail
    ;   pyneuro_errors:locate(Error, grounding, Where)
    ).

%!  computed_value(+M, ?Atom, -Value, -Where) is nondet.
%   The answers of the clauses `Value :: Atom :- Goal`.
computed_value(M, Atom, Value, Where) :-
    key(Atom, Key),
    once(computed(M, Key, _, First)),
    Atom =.. [_|Arguments],
    stored_goal(computed, Key, Arguments, [Value, Where], Goal),
    at(grounding, First, M:Goal),
    (   ground(Atom) -> true ; refuse(grounding, Where, answer_not_ground(Atom)) ),
    (   maplist(atomic, Arguments) -> true ; check_nesting(Atom, grounding, Where) ).

%!  record_computed(+M, +Atom, +Id) is semidet.
%   Keep every value that the ground Atom, a computed input, is given. Python compares them.
record_computed(M, Atom, Id) :-
    findall(Source, value_source(M, Atom, Source), Sources0),
    sort(Sources0, Sources),
    Sources \== [],
    key(Atom, Key),
    key_text(Key, KeyText),
    term_text(Atom, Text),
    assertz(computed_input([KeyText, Id, Text, Sources])).

%!  value_source(+M, ?Atom, -Source) is nondet.
%   Source is the row of a stored value, or [Value, Where] for a computed one.
value_source(M, Atom, Row) :-
    fact_goal(M, Atom, Row, Fact),
    call(M:Fact).
value_source(M, Atom, [Cell, Place]) :-
    computed_value(M, Atom, Value, Where),
    (   ground(Value), acyclic_term(Value) -> true ; refuse(grounding, Where, bad_value(Value, Atom)) ),
    \+ ( key(Atom, Key), is_blank_label(M, Key, Value) ),
    (   atomic(Value) -> true ; check_nesting(Value, grounding, Where) ),
    value_cell(Value, Cell),
    where_text(Where, Place).

%!  take_computed(-Values) is det.
take_computed(Values) :-
    findall(Value, retract(computed_input(Value)), Values).
