:- module(pyneuro_singletons, [note_singletons/3, singleton_warnings/2]).
:- use_module(['../messages', '../store', '../variables']).

/** <module> The warnings that consult/1 would give about a clause's variables

A misspelt variable joins nothing, so its rule quietly sums over everything.
*/

%!  note_singletons(+M, +Term, +Place) is det.
%   Keep the warnings about Term, unless the model has said `:- style_check(-singleton).`
note_singletons(M, Term, place(Where, Names)) :-
    forall(( Names \== [], style_check(?(singleton)), distinct(Cause, warning(Term, Names, Cause)) ),
           assertz(memo(M, warning, Where-Cause))).

%!  singleton_warnings(+M, -Texts) is det.
%   Each once, though a file may have been included twice.
singleton_warnings(M, Texts) :-
    findall(Text,
            ( memo(M, warning, Where-Cause), message_text(error(pyneuro(model, Where, Cause), _), Text) ),
            All),
    list_to_set(All, Texts).

warning(Term, Names, singletons(Lone)) :-
    term_singletons(Term, Variables),
    findall('$VAR'(Name), plain_name(Variables, Names, Name), Lone),
    Lone \== [].
warning(Term, Names, marked_singleton('$VAR'(Name))) :-
    Term \= (:- _),
    member(Name=Variable, Names),
    is_marked(Name),
    \+ in_separate_branches(Term, Variable),
    occurrences_of_var(Variable, Term, Count),
    Count > 1.
warning((Head :- Body), Names, branch_singleton(Construct, '$VAR'(Name))) :-
    lone_in_branch(Body, Head, Construct, Variables0),
    term_singletons(Head-Body, Reported),
    other_variables(Variables0, Reported, Variables),
    plain_name(Variables, Names, Name).

plain_name(Variables, Names, Name) :-
    member(Name=Variable, Names),
    \+ sub_atom(Name, 0, _, _, '_'),
    all_in(Variable, Variables).

% As _Name or __name is, but not _name or _1.
is_marked(Name) :-
    atom_chars(Name, ['_', Second|_]),
    ( Second == '_' -> true ; char_type(Second, upper(_)) ).

in_separate_branches((Head :- Body), Variable) :-
    lone_in_branch(Body, Head, _, Variables),
    all_in(Variable, Variables),
    !.

% Variables occur once in a branch or a negation of Goal, and neither in Around nor elsewhere on that path.
lone_in_branch(Goal, Around, Construct, Variables) :-
    nonvar(Goal),
    (   ( Goal = (A, B) ; Goal = (A -> B) ; Goal = (A *-> B) )
    ->  (   ( nonvar(A), A = (\+ _) -> Beside = Around ; Beside = Around-B ),
            lone_in_branch(A, Beside, Construct, Variables)
        ;   lone_in_branch(B, Around-A, Construct, Variables)
        )
    ;   branch_of(Goal, Own, Branch),
        (   Construct = Own,
            term_singletons(Branch, Lone),
            other_variables(Lone, Around, Variables)
        ;   lone_in_branch(Branch, Around, Construct, Variables)
        )
    ).

branch_of((Branch ; _), "branch", Branch).
branch_of((_ ; Branch), "branch", Branch).
branch_of(\+ Branch, "\\+", Branch).
