:- module(pyneuro_repl_predicting, [write_predictions/1, write_predictions/2]).
:- use_module([options, python]).

/** <module> `pyneuro predict` at the prompt */

%!  write_predictions(+Out) is det.
%!  write_predictions(+Out, +Options) is det.
%   Score the rows without a label, and write them to a file or a database. The options are those of
%   `pyneuro predict`.
write_predictions(Out) :-
    write_predictions(Out, []).

write_predictions(Out, Options) :-
    path_text(Out, Text),
    check_options(Options,
                  [ at-ground, all-boolean, top-positive_integer, output-ground, (table)-text, force-boolean,
                    verbatim-boolean, untrained-boolean ],
                  Given),
    dict_pairs(Given, Tag, Pairs),
    maplist(passed_option, Pairs, PassedPairs),
    dict_pairs(Passed, Tag, PassedPairs),
    ask(write_predictions(Text, Passed), _).

% An unquoted date, such as 2017-11-01, goes as its text, and so does Name/Arity.
passed_option(Name-Value, Name-Passed) :-
    (   memberchk(Name, [all, force, verbatim, untrained]) -> Passed = @(Value)
    ;   number(Value) -> Passed = Value
    ;   format(string(Passed), '~w', [Value])
    ).
