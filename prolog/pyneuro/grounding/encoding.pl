:- module(pyneuro_encoding, [encoded/4, decoded/3]).
:- use_module('../language/facts').

/** <module> Terms as plain lists, for pyneuro/ir/terms.py

A term crosses the bridge as itself if it is an atom or a number, and else as
[variable, Number, Name], [compound, Name|Arguments] or [other, Text].
*/

%!  encoded(+Variables, +Names, +Term, -Encoded) is det.
%   A variable's number is its position in Variables.
encoded(Variables, Names, Term, Encoded) :-
    (   var(Term)
    ->  once(( nth0(Number, Variables, Same), Same == Term )),
        (   member(Name=Named, Names), Named == Term -> true ; Name = '_' ),
        Encoded = [variable, Number, Name]
    ;   compound(Term)
    ->  compound_name_arguments(Term, Name, Arguments),
        maplist(encoded(Variables, Names), Arguments, Parts),
        Encoded = [compound, Name|Parts]
    ;   to_cell(Term, Cell),
        ( Cell = -(Text) -> Encoded = [other, Text] ; Encoded = Cell )
    ).

%!  decoded(?Variables, +Encoded, -Term) is det.
%   Variables is an open list of Number-Variable.
decoded(Variables, Encoded, Term) :-
    (   Encoded = [variable, Number|_]
    ->  memberchk(Number-Term, Variables)
    ;   Encoded = [compound, Name|Parts]
    ->  maplist(decoded(Variables), Parts, Arguments),
        compound_name_arguments(Term, Name, Arguments)
    ;   Encoded = [other, Text]
    ->  from_cell(-(Text), Term)
    ;   Term = Encoded
    ).
