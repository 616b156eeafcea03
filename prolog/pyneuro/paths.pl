:- module(pyneuro_paths, [path_chain/6]).
:- use_module([library(lists), library(pairs), library(solution_sequences)]).

/** <module> The relations along the paths between two nodes, for discovered models

pyneuro/discovery/stories.py finds the same chains for training.
*/

:- meta_predicate path_chain(3, +, ?, ?, -, -).

%!  path_chain(:Edge, +Limits, ?From, ?To, -Chain, -Extra) is nondet.
%   Chain lists the relations on a path along call(Edge, A, B, Relation), which takes no edge twice and
%   has Extra edges more than the shortest. Limits is [paths(P), longest(L), slack(S)]: the first P
%   distinct chains count, by length and then in standard order, with at most L edges and Extra =< S.
path_chain(Edge, [paths(Most), longest(Steps), slack(Slack)], From, To, Chain, Extra) :-
    ( var(From) -> distinct(From, call(Edge, From, _, _)) ; true ),
    ( var(To) -> distinct(To, call(Edge, _, To, _)) ; true ),
    chains(Steps, Most, [To-[[]-[]]], search(Edge, From, Most, Slack), Chains),
    Chains = [Shortest|_],
    length(Shortest, Least),
    limit(Most, member(Chain, Chains)),
    length(Chain, Length),
    Extra is Length - Least.

% Reached pairs each node with a few Chain-Edges that lead from it to the end, so that the work is
% never exponential.
chains(Steps, Wanted, Reached, Search, Chains) :-
    (   Steps > 0, Wanted > 0, Reached \== []
    ->  Search = search(Edge, From, Most, Slack),
        step_back(Edge, Most, Reached, Next),
        findall(Chain, (memberchk(From-Own, Next), member(Chain-_, Own)), Found),
        length(Found, Count),
        ( Count =:= 0 -> Left is Steps - 1 ; Left is min(Steps - 1, Slack) ),
        Still is Wanted - Count,
        append(Found, Longer, Chains),
        chains(Left, Still, Next, Search, Longer)
    ;   Chains = []
    ).

step_back(Edge, Most, Reached, Next) :-
    findall(A-([R|Chain]-[e(A, B, R)|Used]),
            (   member(B-Own, Reached),
                call(Edge, A, B, R),
                member(Chain-Used, Own),
                \+ memberchk(e(A, B, R), Used)
            ),
            All),
    sort(All, Sorted),
    group_pairs_by_key(Sorted, Nodes),
    findall(A-Kept, (member(A-Paths, Nodes), kept(Most, Paths, Kept)), Next).

% Paths with the same chain count as one, which has used the edges of them all.
kept(Most, Paths, Kept) :-
    group_pairs_by_key(Paths, Groups),
    findall(Chain-Used,
            ( limit(Most, member(Chain-Lists, Groups)), append(Lists, Edges), sort(Edges, Used) ),
            Kept).
