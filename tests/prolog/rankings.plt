:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/language/rankings').
:- use_module('../../prolog/pyneuro/store').
:- use_module(support).

:- begin_tests(rankings).

test(defaults, Pairs == [argument-1, candidates-'item/1', filtered- @(false), negatives-32, pool- @(none), top-5]) :-
    exported_ranking(ranking(2), [candidates(item/1), top(5)], Ranking),
    dict_pairs(Ranking, _, Pairs).
test(another_task, Ranking == @(none)) :-
    exported_ranking(binary, [], Ranking).

test(argument, error(pyneuro(model, _, bad_ranked_argument(0, y/2)))) :-
    check_ranking(y/2, 0, [candidates(item/1)], nowhere).
test(arity, error(pyneuro(model, _, bad_candidates(y/2, 2)))) :-
    check_ranking(y/2, 1, [candidates(item/3)], nowhere).

test(candidates_are_called, Called == [item/1]) :-
    model(":- output(y/1, ranking(1), [candidates(item/1)]). item(a). y(_) <= 1.", M),
    findall(Key, calls(M, candidates, Key, _, _), Called).

:- end_tests(rankings).
