:- module(pyneuro_several_labels, [several_labels/3, has_several_labels/2, is_blank_label/3]).
:- use_module('../store').

/** <module> Outputs with several labels, of which some may be missing

    :- output(toxic/1, labels([nr_ar, nr_er, sr_p53])).
    [1, missing, 0] :: toxic(aspirin).
*/

%!  several_labels(+Declared, -Task, -Names) is semidet.
%   The task Declared has several labels, each with the task Task. Names lists or counts them.
several_labels(labels(Names), binary, Names) :-
    are_names(Names).
several_labels(regression(Names), regression, Names) :-
    are_names(Names).

are_names(Count) :-
    integer(Count),
    !,
    Count > 0.
are_names(Names) :-
    is_list(Names),
    Names \== [],
    forall(member(Name, Names), ( atom(Name) ; integer(Name) )),
    maplist(atom_string, Names, Texts),
    is_set(Texts).

%!  has_several_labels(+M, ?Key) is nondet.
has_several_labels(M, Key) :-
    output(M, Key, Declared, _, _),
    ( Declared = labels(_) -> true ; Declared = regression(_) ).

%!  is_blank_label(+M, +Key, +Label) is semidet.
%   Key has several labels, and Label gives none of them.
is_blank_label(M, Key, Label) :-
    has_several_labels(M, Key),
    ( Label = [_|_] -> maplist(is_missing, Label) ; is_missing(Label) ).

is_missing(Entry) :-
    ( float(Entry) -> float_class(Entry, nan) ; Entry == missing ).
