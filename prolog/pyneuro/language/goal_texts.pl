:- module(pyneuro_goal_texts, [goal_cells/3, argument_cell/2, changed_goal/4]).
:- use_module(['../errors', '../store']).
:- use_module(source).

/** <module> Reading and changing the arguments of a goal that is given as text */

%!  goal_cells(+M, +Text, -Goal) is det.
%   Goal is [Key, Cells].
goal_cells(M, Text, [KeyText, Cells]) :-
    read_goal(M, Text, Goal),
    (   compound(Goal)
    ->  compound_name_arguments(Goal, Name, Arguments),
        length(Arguments, Arity),
        key_text(Name/Arity, KeyText),
        maplist(argument_cell, Arguments, Cells)
    ;   KeyText = '',
        Cells = []
    ).

%!  argument_cell(+Term, -Cell) is det.
%   An atom, a string or a number is itself. Whole numbers with - or / between them, which is how Prolog
%   reads 2017-11-01, are the atom '2017-11-01'. Anything else is @(none).
argument_cell(Term, Cell) :-
    (   ( atom(Term) ; string(Term) ; integer(Term) ; float(Term) )
    ->  Cell = Term
    ;   member(Date-Mark, [(A-B-C)-(-), (A/B/C)-(/)]),
        subsumes_term(Date, Term),
        Date = Term,
        maplist(integer, [A, B, C])
    ->  format(atom(Cell), '~|~`0t~d~2+~w~|~`0t~d~2+~w~|~`0t~d~2+', [A, Mark, B, Mark, C])
    ;   Cell = @(none)
    ).

%!  changed_goal(+M, +Text, +Cells, -Changed) is det.
%   Changed is the text of the goal with Cells for its arguments. Where a cell is @(none), the argument stays.
changed_goal(M, Text, Cells, Changed) :-
    read_goal(M, Text, Goal0),
    compound_name_arguments(Goal0, Name, Arguments0),
    maplist(changed, Cells, Arguments0, Arguments),
    compound_name_arguments(Goal, Name, Arguments),
    term_text(Goal, Changed).

changed(Cell, Argument0, Argument) :-
    ( Cell == @(none) -> Argument = Argument0 ; Argument = Cell ).
