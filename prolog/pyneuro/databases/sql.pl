:- module(pyneuro_sql, [answers/3, written/2, is_tabled/3]).
:- use_module(['../grounding/encoding', '../grounding/purity']).
:- use_module('../store').

/** <module> What the SQL exporter asks about constants. Terms are as in encoding.pl */

%!  answers(+M, +Goal, -Answers) is det.
%   Answers are the distinct instances of Goal that hold. It is `many` if there are over 10,000, and
%   `unbound` for a library goal that lacks an argument that it needs.
answers(M, Encoded, Answers) :-
    decoded(_, Encoded, Goal),
    (   pure_library_goal(Goal, Modes), \+ ready(pure(Modes), [])
    ->  Answers = unbound
    ;   call_with_inference_limit(findall(Goal, limit(10001, M:Goal), Found), 10_000_000, Result),
        Result \== inference_limit_exceeded, length(Found, Count), Count =< 10000
    ->  list_to_set(Found, Distinct),
        maplist(encoded_alone, Distinct, Answers)
    ;   Answers = many
    ).

%!  written(+Texts, -Terms) is det.
%   Terms are what term_text/2 printed as Texts.
written(Texts, Terms) :-
    maplist(parsed, Texts, Terms).

parsed(Text, Encoded) :-
    term_string(Term, Text, [module(pyneuro)]),
    encoded_alone(Term, Encoded).

encoded_alone(Term, Encoded) :-
    term_variables(Term, Variables),
    encoded(Variables, [], Term, Encoded).

%!  is_tabled(+M, +KeyText, -Answer) is det.
is_tabled(M, Text, @(Answer)) :-
    ( tabled(M, Key), key_text(Key, Text) -> Answer = true ; Answer = false ).
