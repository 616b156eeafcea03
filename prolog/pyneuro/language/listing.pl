:- module(pyneuro_listing, [expanded_text/4]).
:- use_module(['../../pyneuro', '../errors']).
:- use_module([loader, reader]).

/** <module> A model as one file, with its templates, includes and expansions written out */

%!  expanded_text(+M, +File, +Text, -Expanded) is det.
%   M is a module to read the model into, and then to discard.
expanded_text(M, File, Text, Expanded) :-
    setup_call_cleanup(
        new_module(M),
        ( read_model(M, File, Text, Entries),
          with_output_to(string(Expanded),
                         ( writeln(':- use_module(library(pyneuro)).'), foldl(print_entry(M), Entries, start, _) ))
        ),
        unload_model(M)).

% What one line of the source made stays together.
print_entry(M, Entry-place(Where, Names), Before, Where) :-
    (   Where = File:Line, Before = File:Last, Line - Last =< 1 -> true ; nl ),
    (   Entry = clause(Term) -> true ; arg(1, Entry, Goal), Term = (:- Goal) ),
    \+ \+ ( maplist(name_variable, Names),
            numbervars(Term, 0, _, [functor_name('$unnamed'), singletons(true)]),
            mapsubterms(unnamed, Term, Named),
            print_clause(M, Named)
          ).

unnamed('$unnamed'(Number), '$VAR'(Name)) :-
    ( integer(Number) -> atom_concat('V_', Number, Name) ; Name = Number ).

print_clause(M, Term) :-
    (   Term = (:- Goal) -> write(':- '), print_term_at(M, Goal, 1199)
    ;   Term =.. [Neck, Head, Body], memberchk(Neck, [<=, :-])
    ->  print_term_at(M, Head, 1199), format(' ~w ', [Neck]), print_term_at(M, Body, 1199)
    ;   print_term_at(M, Term, 1199)
    ),
    write_term('', [fullstop(true), nl(true), partial(true)]).

% Prolog's own writer leaves no space round + and *, which are most of a rule.
print_term_at(M, Term, Priority) :-
    write_term(Term, [ quoted(true), numbervars(true), module(M), priority(Priority), spacing(next_argument),
                       portray_goal(spaced(M)) ]).

:- public spaced/3.
spaced(M, Term, Options) :-
    compound(Term),
    compound_name_arguments(Term, Operator, [Left, Right]),
    memberchk(Operator, [+, -, *, /, for, ::, is, =, \==, ==, <, >, =<, >=, ;]),
    \+ ( Operator == (/), atom(Left), integer(Right) ),
    once(( current_op(Own, Type, M:Operator), memberchk(Type-Less, [yfx-(0-1), xfx-(1-1), xfy-(1-0)]) )),
    Less = LeftLess-RightLess,
    LeftPriority is Own - LeftLess,
    RightPriority is Own - RightLess,
    option(priority(Outer), Options, 999),
    ( Own > Outer -> Open = '(', Close = ')' ; Open = '', Close = '' ),
    write(Open),
    print_term_at(M, Left, LeftPriority),
    format(' ~w ', [Operator]),
    print_term_at(M, Right, RightPriority),
    write(Close).
