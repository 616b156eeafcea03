:- module(pyneuro_repl_discovering, [discover/2, discover/3]).
:- use_module(python).

/** <module> `pyneuro discover` at the prompt */

%!  discover(+Method, +Out) is det.
%!  discover(+Method, +Out, +Options) is det.
%   Find rules in the data that is loaded, with its edits, and write them to the file Out. The options are those
%   of `pyneuro discover`, each method's own among them; data(Path) names other data.
discover(Method, Out) :-
    discover(Method, Out, []).

discover(Method, Out, Options) :-
    expect(atom, Method),
    path_text(Out, Text),
    expect(list, Options),
    maplist(passed_option, Options, Pairs),
    ask(discover(Method, Text, Pairs), _).

passed_option(Option, [Name, Passed]) :-
    (   ground(Option), ( Option = (Name = Value) ; Option =.. [Name, Value] ), atom(Name)
    ->  true
    ;   refuse_goal('write an option as Name(Value), not ~q', [Option])
    ),
    (   memberchk(Value, [true, false]) -> Passed = @(Value)
    ;   number(Value) -> Passed = Value
    ;   format(string(Passed), '~w', [Value])
    ).
