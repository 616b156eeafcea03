:- module(pyneuro_repl_options, [check_options/3]).
:- use_module(library(error)).
:- use_module(python).

/** <module> Option lists in which a slip is an error */

%!  check_options(+Options, +Known, -Given) is det.
%   Known lists Name-Type. Options has Name(Value) or Name=Value, and Given is the same as a dict.
check_options(Options, Known, Given) :-
    (   is_list(Options) -> true ; refuse_goal('the options must be a list, not ~q', [Options]) ),
    maplist(option_pair(Known), Options, Pairs),
    (   msort(Pairs, Sorted), nextto(Name-_, Name-_, Sorted)
    ->  refuse_goal('the option ~w is given twice', [Name])
    ;   dict_pairs(Given, py, Pairs)
    ).

option_pair(Known, Option, Name-Value) :-
    (   compound(Option),
        ( Option = (Name = Value) -> atom(Name) ; Option =.. [Name, Value] ),
        memberchk(Name-Type, Known)
    ->  (   is_of_type(Type, Value)
        ->  true
        ;   refuse_goal('the option ~w takes a value of the type ~w, not ~q', [Name, Type, Value])
        )
    ;   pairs_keys(Known, Names),
        atomic_list_concat(Names, ', ', Listed),
        refuse_goal('unknown option ~q: write Name(Value), with one of ~w', [Option, Listed])
    ).
