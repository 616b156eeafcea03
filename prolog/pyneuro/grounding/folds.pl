:- module(pyneuro_folds, [folds/3, counts_repeats/1]).

/** <module> The templates of aggregate_all/3 that have a step of their own */

%!  folds(+Template, +Result, -Folds) is semidet.
%   Folds has fold(Name, Expression, Result) for each count, sum, min and max of Template, which has nothing else.
folds(Template, Result, Folds) :-
    nonvar(Template),
    (   fold(Template, Result, Fold)
    ->  Folds = [Fold]
    ;   compound(Result),
        compound(Template),
        compound_name_arguments(Template, Name, Templates),
        \+ memberchk(Name, [count, sum, min, max, bag, set]),
        compound_name_arguments(Result, Name, Results),
        maplist(fold, Templates, Results, Folds)
    ).

fold(Template, Result, fold(Name, Expression, Result)) :-
    (   Template == count
    ->  Name = count, Expression = 1
    ;   compound(Template),
        compound_name_arguments(Template, Name, [Expression]),
        ( Name == sum -> true ; memberchk(Name, [min, max]), var(Expression) )
    ).

%!  counts_repeats(+Folds) is semidet.
%   A solution that comes twice changes some result.
counts_repeats(Folds) :-
    once(( member(fold(Name, _, _), Folds), memberchk(Name, [count, sum]) )).
