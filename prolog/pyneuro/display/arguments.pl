:- module(pyneuro_arguments, [written_arguments/2]).
:- use_module('../errors').

/** <module> The arguments of a printed atom, for the columns of a data frame */

%!  written_arguments(+Text, -Cells) is det.
%   Text is what term_text/2 printed. A cell is an atom, a string, an integer or a
%   float as itself, @(none) for a variable, and any other term as its text.
written_arguments(Text, Cells) :-
    % A saved grounding may hold any text, and a quasi quotation that is parsed runs its parser.
    term_string(Atom, Text, [quasi_quotations(_)]),
    ( compound(Atom) -> compound_name_arguments(Atom, _, Arguments) ; Arguments = [] ),
    maplist(cell, Arguments, Cells).

cell(Term, Cell) :-
    (   var(Term) -> Cell = @(none)
    ;   ( atom(Term) ; string(Term) ; integer(Term) ; float(Term) ) -> Cell = Term
    ;   term_text(Term, Cell)
    ).
