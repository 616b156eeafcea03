:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/grounding/failures').
:- use_module('../../prolog/pyneuro/grounding/prover').
:- use_module('../../prolog/pyneuro/grounding/terms').
:- use_module(support).

proved(Text, Relations, Goal, Rows, Ids) :-
    model(Text, M),
    open_prover(M, [Goal], 0, _),
    change_facts(M, add, Relations),
    next_world,
    prove_some(Rows, Answers, _, _),
    findall(Id, member([_, _, _, Id|_], Answers), Ids).

:- begin_tests(prover).

% The diamond's foot has one number, 2, and one row, although two proofs reach it.
test(each_atom_once, Rows-Ids == [-2,2, -3,1,2, -3,0,1, -3,3,2, -3,0,3]-[0]) :-
    proved(":- input(edge/2).  h(d) <= 1.  h(X) <= h(Y), edge(X, Y).",
           [[edge, 2, [[a, a, b, c], [b, c, d, d]], @(false)]], "h(a)", Rows, Ids).
test(the_example_of_the_module, Rows == [-2,1,1, -3,0,1, -2,2,1, -3,0,2]) :-
    proved(":- input(x/1, []). :- input(edge/2).  h(X) <= x(Y), edge(X, Y).  y <= sum(h(_)).",
           [[x, 1, [[a, b], [0, 1]], @(false)], [edge, 2, [[a, b], [b, b]], @(false)]], "y", Rows, _).
test(unproved_cycle, Rows-Ids == []-[-1]) :-
    proved(":- input(edge/2).  h(X) <= h(Y), edge(X, Y).",
           [[edge, 2, [[a, b], [b, a]], @(false)]], "h(a)", Rows, Ids).
test(depth) :-
    raises(proved(":- limit(depth, 9).\nh(X) <= h(s(X)).", [], "h(a)", _, _), 2-over_limit(h/1, depth, 9)).
test(failures, Failures == [[0, 1, "x(gone)", []]]) :-
    model(":- input(x/1, []).  edge(a, gone).  h(X) <= x(Y), edge(X, Y).", M),
    failures(M, h(a), 1, Failures).

:- end_tests(prover).

:- begin_tests(terms).

test(equal_terms_share_a_number) :-
    trie_new(Trie),
    atom_entry(h(f([1, 2]), a), Trie, First, _),
    atom_entry(h(f([1, 2.0]), a), Trie, Other, _),
    atom_entry(h(f([1, 2]), a), Trie, Again, _),
    First == Again,
    First \== Other.
test(not_ground, fail) :-
    trie_new(Trie),
    atom_entry(h(f([1, _])), Trie, _, _).
test(names, Pairs == [7-h(f(g(a), g(a)), b)]) :-
    trie_new(Trie),
    atom_entry(h(f(g(a), g(a)), b), Trie, Entry, _),
    trie_insert(Trie, Entry, 7),
    entry_atoms(Trie, Pairs).

:- end_tests(terms).
