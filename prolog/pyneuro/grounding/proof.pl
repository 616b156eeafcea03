:- module(pyneuro_proof,
          [ new_proof/1, first_time/2, new_symbols/5, symbol/1, number_symbol/5, run_waiting/3,
            test_threw/4, computed_value/4, value_source/3,
            record_computed/3, take_computed/1 ]).
:- use_module('../errors').
:- use_module('../garbage').
:- use_module('../language/facts').
:- use_module('../language/source').
:- use_module('../store').

/** <module> What the generated clauses call while they prove

A Proof is proof(Atoms, AtomCount, Symbols, SymbolCount): a trie of the atoms
met in this world, and one of the weight names and numbers that slots hold.
*/

%!  symbol(-Symbol) is nondet.
%   The weight names and numbers that slots hold, in the order of their numbers.
:- thread_local symbol/1, computed_input/1.

%!  new_proof(-Proof) is det.
new_proof(proof(Atoms, 0, Symbols, 0)) :-
    retractall(symbol(_)),
    trie_new(Atoms),
    trie_new(Symbols),
    thread_at_exit(pyneuro_proof:free_tries(Symbols)).

% Left alone, a trie or table lives until Prolog next collects atoms, which may be many groundings later.
:- public free_tries/1.
free_tries(Symbols) :-
    statistics(table_space_used, Bytes),
    abolish_private_tables,
    note_garbage(Bytes),
    trie_destroy(Symbols),
    forall(( nb_current(pyneuro_prover, Prover), arg(2, Prover, Proof), arg(1, Proof, Atoms), is_trie(Atoms) ),
           trie_destroy(Atoms)).

%!  first_time(+Proof, +Grounding) is semidet.
first_time(proof(Atoms, _, _, _), Grounding) :-
    trie_insert(Atoms, '$seen'(Grounding), 0).

%!  new_symbols(+Proof, +Entry, +Symbols, +Where, -First) is det.
%   Give Symbols consecutive numbers, and keep the first under Entry.
new_symbols(Proof, Entry, Symbols, Where, First) :-
    check_nesting(Symbols, grounding, Where),
    Proof = proof(_, _, Trie, Count),
    First is Count,
    trie_insert(Trie, Entry, First),
    foldl(keep_symbol, Symbols, First, Next),
    nb_setarg(4, Proof, Next).

keep_symbol(Symbol, Id, Next) :-
    assertz(symbol(Symbol)),
    Next is Id + 1.

%!  number_symbol(+Proof, +Number, +Name, +Where, -Id) is det.
%   Name is the variable that holds Number.
number_symbol(Proof, Number, Name, Where, Id) :-
    arg(3, Proof, Symbols),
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
    (   atomic(Value) -> true ; check_nesting(Value, grounding, Where) ),
    value_cell(Value, Cell),
    where_text(Where, Place).

%!  take_computed(-Values) is det.
take_computed(Values) :-
    findall(Value, retract(computed_input(Value)), Values).
