:- module(pyneuro_garbage, [note_garbage/1]).

/** <module> Collecting atoms by their size

Prolog collects atoms when there are many new ones. But a file's text is one
atom, and so is a table, however large: those would pile up.
*/

%!  note_garbage(+Bytes) is det.
%   Atoms of about that size are, or soon will be, of no more use.
note_garbage(Bytes) :-
    flag(pyneuro_garbage, Earlier, Earlier + Bytes),
    (   Earlier + Bytes > 4_000_000
    ->  flag(pyneuro_garbage, _, 0),
        garbage_collect_atoms
    ;   true
    ).
