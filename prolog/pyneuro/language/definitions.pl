:- module(pyneuro_definitions, [definitions/3]).
:- use_module(library(sha)).
:- use_module('../store').
:- use_module(modules).

/** <module> A digest of each predicate's clauses, by which trained weights notice an edit

Weight files hold the digests, so they are made from the terms as written, and
not from anything that the loader or Prolog makes of them.
*/

%!  definitions(+M, +Entries, -Definitions) is det.
%   Definitions has [Key, Digest, Uses] for each predicate that a rule can reach: a digest of
%   its clauses, and the keys that those mention. Facts of inputs, and labels, are data and are left out.
definitions(M, Entries, Definitions) :-
    findall(Key-Term, defining_term(M, Entries, Key, Term), Terms),
    findall(Key-[], input(M, Key, _, _), Inputs),
    keysort(Terms, Sorted),
    group_pairs_by_key(Sorted, Grouped),
    append(Grouped, Inputs, All),
    sort(1, @<, All, Defined),
    findall(Name-(Arity-Clauses), member(Name/Arity-Clauses, Defined), Named),
    group_pairs_by_key(Named, ByName),
    list_to_assoc(ByName, Index),
    empty_nb_set(Seen),
    findall(Each, ( neural(M, Key), \+ memo(M, hidden(Key), _), reached(M, Index, Seen, Key, Each) ), Definitions).

defining_term(_, Entries, Key, <=(Head, Body)) :-
    member(clause(<=(Head, Body))-_, Entries),
    key(Head, Key).
defining_term(M, _, Key, Clause) :-
    helper(M, Key, clause(Head, Body, _), _),
    ( Body == true -> Clause = Head ; Clause = (Head :- Body) ).
defining_term(M, _, Key, (::(Value, Head) :- Body)) :-
    input(M, Key, _, _),
    computed(M, Key, clause(Value, Head, Body, _), _).
defining_term(_, Entries, Key, (:- Goal)) :-
    ( member(ran(Goal)-_, Entries) ; member(directive(initialization(Goal))-_, Entries) ),
    distinct(Key, asserted_key(Goal, Key)).
defining_term(M, _, Key, Term) :-
    own_module_term(M, Term),
    clause_key(Term, Key).

asserted_key(Goal, Key) :-
    sub_term(Call, Goal),
    compound(Call),
    compound_name_arguments(Call, Name, [Clause]),
    memberchk(Name, [assert, asserta, assertz]),
    clause_key(Clause, Key).

clause_key(Term, Name/Arity) :-
    callable(Term),
    Term \= (:- _),
    (   ( Term = (Left :- _) ; Term = (Left => _) ; Term = (Left, _) ; Term = _:Left )
    ->  clause_key(Left, Name/Arity)
    ;   Term = (Left --> _)
    ->  clause_key(Left, Name/Written),
        Arity is Written + 2
    ;   name_and_arity(Term, Name, Arity)
    ).

name_and_arity(Term, Name, Arity) :-
    ( compound(Term) -> compound_name_arity(Term, Name, Arity) ; atom(Term), Name = Term, Arity = 0 ).

% The definition of a predicate that is not yet Seen, and then those of what it uses.
reached(M, Index, Seen, Name/Arity, Definition) :-
    add_nb_set(Name/Arity, Seen, true),
    get_assoc(Name, Index, Arities),
    memberchk(Arity-Clauses, Arities),
    clauses_digest(M, Name/Arity, Clauses, Digest),
    aggregate_all(set(Used), ( member(Clause, Clauses), mentioned(Clause, M, Index, Used) ), Uses),
    maplist(key_text, [Name/Arity|Uses], [Text|UseTexts]),
    ( Definition = [Text, Digest, UseTexts] ; member(Next, Uses), reached(M, Index, Seen, Next, Definition) ).

body(<=(_, Body), Body).
body((_ :- Body), Body).
body((Head => Body), Head-Body).  % the head may have a guard
body((_ --> Body), Body).
body((:- Goal), Goal).

% Any term in a body may be a goal, and a closure has fewer arguments than the predicate that it calls.
mentioned(Clause, M, Index, Name/Arity) :-
    body(Clause, Body),
    sub_term(Term, Body),
    name_and_arity(Term, Name, Written),
    get_assoc(Name, Index, Arities),
    member(Arity-_, Arities),
    ( neural(M, Name/Arity) -> Arity =:= Written ; Arity >= Written ).

% The order of rules does not matter, as that of clauses may.
clauses_digest(M, Key, Clauses, Digest) :-
    (   neural(M, Key)
    ->  maplist(term_digest, Clauses, Digests),
        msort(Digests, Sorted),
        term_digest(Sorted, Digest)
    ;   term_digest(Clauses, Digest)
    ).

term_digest(Term, Digest) :-
    plain_term(Term, Plain),
    copy_term(Plain, Copy),
    numbervars(Copy, 0, _, [functor_name('$variable')]),
    with_output_to(string(Text), write_term(Copy, [quoted(true), ignore_ops(true), module(system)])),
    sha_hash(Text, Bytes, []),
    hash_atom(Bytes, Digest).
