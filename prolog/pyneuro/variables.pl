:- module(pyneuro_variables, [all_in/2, shared_variables/3, other_variables/3]).

/** <module> Sets of variables, compared by identity */

%!  all_in(+Term, +Other) is semidet.
%   Every variable of Term occurs in Other.
all_in(Term, Other) :-
    other_variables(Term, Other, []).

%!  shared_variables(+Term, +Other, -Variables) is det.
%   The variables of Term that occur in Other.
shared_variables(Term, Other, Variables) :-
    other_variables(Term, Other, Own),
    other_variables(Term, Own, Variables).

%!  other_variables(+Term, +Other, -Variables) is det.
%   The variables of Term that do not occur in Other.
other_variables(Term, Other, Variables) :-
    term_variables(Other, Known),
    term_variables(Known-Term, All),
    append(Known, Rest, All),
    Variables = Rest.
