:- module(pyneuro_known, [known_rules/3, text_terms/2]).
:- use_module([library(apply), library(lists), library(prolog_code)]).
:- use_module('../../pyneuro').

/** <module> Reading the rules that a user gives discovery as a start

The text is read, never run. A rule's body is a path from the head's first argument to its second,
which follows each atom `ahead` or `back`:

    ?- known_rules(paths, "sibling(X, Y) :- child(Z, X), child(Z, Y).", Rows).
    Rows = [[1, rule, [sibling, [back, ahead], [child, child]]]].
*/

%!  known_rules(+Form, +Text, -Rows) is det.
%   Form is `compositions` or `paths`. Each clause of Text has a row [Line, rule, [Head, Ways, Relations]],
%   [Line, unreadable, Cause] or [Line, other, []]. Directives have none, and nor have the clauses of a
%   discovered file that only apply its rules.
known_rules(Form, Text, Rows) :-
    text_terms(Text, Terms),
    (   member(term(_, Term, _), Terms), discovered(Form, Term)
    ->  exclude(applies_rules(Form), Terms, Clauses)
    ;   exclude(subsumes_term(term(_, (:- _), _)), Terms, Clauses)
    ),
    maplist(row(Form), Clauses, Rows).

%!  text_terms(+Text, -Terms) is det.
%   Each of Terms is term(Line, Term, VariableNames), or unreadable(Line, Cause) for a syntax error.
text_terms(Text, Terms) :-
    setup_call_cleanup(open_string(Text, In), terms(In, Terms), close(In)).

terms(In, Terms) :-
    catch(( read_term(In, Term, [module(pyneuro), term_position(Position), variable_names(Names)]),
            stream_position_data(line_count, Position, Line),
            Read = term(Line, Term, Names)
          ),
          error(syntax_error(Cause), stream(_, Line, _, _)),
          Read = unreadable(Line, Cause)),
    (   Term == end_of_file
    ->  Terms = []
    ;   Terms = [Read|Rest],
        terms(In, Rest)
    ).

discovered(compositions, Term) :- subsumes_term((_ <= _), Term).
discovered(paths, Term) :- subsumes_term((link(_, _, _) <= _), Term).

applies_rules(compositions, term(_, Term, _)) :- \+ known_rule(compositions, Term, _).
applies_rules(paths, term(_, Term, _)) :- \+ discovered(paths, Term).

row(Form, term(Line, Term, _), Row) :-
    !,
    ( known_rule(Form, Term, Rule) -> Row = [Line, rule, Rule] ; Row = [Line, other, []] ).
row(_, unreadable(Line, Cause), [Line, unreadable, Text]) :-
    term_string(Cause, Text).

known_rule(compositions, Term, [Head, [ahead, ahead], [First, Second]]) :-
    (   Term = rule(Head, [First, Second])
    ;   Term = rule(Head, [First, Second], _, _)
    ;   Term = (_ :- _), known_rule(paths, Term, [Head, [ahead, ahead], [First, Second]])
    ),
    forall(member(Name, [Head, First, Second]), ( atom(Name) ; integer(Name) )).
known_rule(paths, Term, [Head, Ways, Relations]) :-
    ( Term = (Goal :- Body), binary(Goal, Head, X, Y) ; Term = (link(Head, X, Y) <= Body) ),
    atom(Head), var(X), var(Y), callable(Body),
    comma_list(Body, Items),
    exclude(scoring, Items, Atoms),
    path(Atoms, [X], Y, Ways, Relations).

% What a discovered rule has beside its path.
scoring(Item) :- subsumes_term(sigmoid(_), Item) ; subsumes_term(is_set(_), Item).

binary(Goal, Name, X, Y) :-
    compound(Goal),
    compound_name_arguments(Goal, Name, [X, Y]).

% The second argument has the variables met so far, the latest first.
path([], [End,_|_], Y, [], []) :-
    End == Y.
path(Atoms, [X|Met], Y, [Way|Ways], [Relation|Relations]) :-
    select(Atom, Atoms, Rest),
    (   binary(Atom, Relation, From, To), Way = ahead
    ;   binary(Atom, Relation, To, From), Way = back
    ),
    From == X,
    var(To),
    \+ ( member(Seen, [X|Met]), Seen == To ),
    path(Rest, [To,X|Met], Y, Ways, Relations).
