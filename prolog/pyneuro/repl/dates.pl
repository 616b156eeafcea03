:- module(pyneuro_repl_dates, [with_seconds/3]).
:- use_module('../language/goal_texts').
:- use_module('../store').
:- use_module(python).

/** <module> Dates in the facts and ordinary goals that are typed at the prompt */

%!  with_seconds(+M, +Typed, -Atom) is det.
%   If Typed is an atom of M, Atom has seconds in place of its dates. It shares all else with Typed.
with_seconds(M, Typed, Atom) :-
    (   compound(Typed), key(Typed, Key), defined(M, Key)
    ->  key_text(Key, KeyText),
        Typed =.. [Name|Arguments0],
        foldl(argument(KeyText), Arguments0, Arguments, 0, _),
        Atom =.. [Name|Arguments]
    ;   Atom = Typed
    ).

argument(KeyText, Typed, Argument, Position, Next) :-
    Next is Position + 1,
    (   argument_cell(Typed, Text),
        may_be_date(Text),
        ask(seconds(KeyText, Position, Text), Seconds),
        number(Seconds)
    ->  Argument = Seconds
    ;   Argument = Typed
    ).

% Only these are worth a call of Python: text of three or more parts, one of which is a year.
may_be_date(Text) :-
    ( atom(Text) ; string(Text) ),
    split_string(Text, "-/. ,T", "", Parts),
    Parts = [_, _, _|_],
    once(( member(Part, Parts), string_length(Part, 4), number_string(_, Part) )).
