:- module(pyneuro_rankings, [ranking_options/1, check_ranking/4, note_candidates/1, exported_ranking/3]).
:- use_module(['../errors', '../store']).

/** <module> The task `ranking`, and its options

    :- output(buys/3, ranking(2), [candidates(candidate/3), top(10), negatives(32)]).
*/

%!  ranking_options(-Options) is det.
ranking_options([candidates(_), top(_), negatives(_), pool(_), filtered]).

%!  check_ranking(+Key, +Position, +Options, +Where) is det.
%   The declaration is well formed.
check_ranking(Name/Arity, Position, Options, Where) :-
    (   integer(Position), between(1, Arity, Position)
    ->  true
    ;   refuse(model, Where, bad_ranked_argument(Position, Name/Arity))
    ),
    (   memberchk(candidates(Offers/Own), Options), atom(Offers), memberchk(Own, [1, Arity])
    ->  true
    ;   refuse(model, Where, bad_candidates(Name/Arity, Arity))
    ),
    forall(( member(Option, Options), Option =.. [Size, Count], memberchk(Size, [top, negatives, pool]),
             \+ ( integer(Count), between(1, 1000000000, Count) )
           ),
           refuse(model, Where, bad_declaration(Option, "a whole number from 1 to 1,000,000,000"))).

%!  note_candidates(+M) is det.
%   Once every predicate is known: a ranking is the only output, and calls its candidates.
note_candidates(M) :-
    forall(output(M, Key, ranking(_), Options, Where),
           (   forall(( output(M, Other, _, _, _), Other \== Key ), refuse(model, Where, ranking_and_other(Key, Other))),
               memberchk(candidates(Candidates), Options),
               ( defined(M, Candidates) -> true ; refuse(model, Where, not_defined(Candidates)) ),
               assertz(calls(M, candidates, Candidates, positive, Where))
           )).

%!  exported_ranking(+Task, +Options, -Ranking) is det.
%   Ranking has the fields of Python's Ranking, or is @(none) for another task.
exported_ranking(ranking(Position), Options, Ranking) :-
    !,
    Ranking = _{argument: Argument, candidates: Text, top: Top, negatives: Negatives, pool: Pool, filtered: @(Filtered)},
    Argument is Position - 1,
    memberchk(candidates(Candidates), Options),
    key_text(Candidates, Text),
    option(top(Top), Options, 10),
    option(negatives(Negatives), Options, 32),
    option(pool(Pool), Options, @(none)),
    ( memberchk(filtered, Options) -> Filtered = true ; Filtered = false ).
exported_ranking(_, _, @(none)).
