:- module(pyneuro_known, [known_compositions/3]).
:- use_module(library(apply)).
:- use_module(library(lists)).
:- use_module('../../pyneuro').

/** <module> Reading the rules that a user gives discovery as a start */

%!  known_compositions(+Text, -Rules, -Refused) is det.
%   Rules has [First, Second, Head] for each rule in Text, and Refused has [Line, Why] for each other
%   clause. In a whole model file, the other clauses are what applies the rules, and are passed over.
known_compositions(Text, Rules, Refused) :-
    setup_call_cleanup(open_string(Text, In), clauses(In, Clauses), close(In)),
    findall(Rule, (member(_-Clause, Clauses), composition(Clause, Rule)), Rules),
    findall([Line, Why], (member(Line-Clause, Clauses), refused(Clause, Clauses, Why)), Refused).

clauses(In, Clauses) :-
    catch(( read_term(In, Term, [module(pyneuro_known), term_position(Position)]),
            stream_position_data(line_count, Position, Line),
            Clause = read(Term)
          ),
          error(syntax_error(_), _),
          ( line_count(In, Line), Clause = unreadable )),
    (   Clause == read(end_of_file)
    ->  Clauses = []
    ;   Clauses = [Line-Clause|Rest],
        clauses(In, Rest)
    ).

refused(unreadable, _, 'this is not Prolog').
refused(read(Term), Clauses, 'this is not a chain of two relations') :-
    \+ composition(read(Term), _),
    \+ subsumes_term((:- _), Term),
    \+ ( member(_-read(Other), Clauses), subsumes_term((_ <= _), Other) ).

composition(read(Term), Names) :-
    nonvar(Term),
    once(names(Term, Names)),
    maplist(name_of_relation, Names).

names(rule(Head, [First, Second]), [First, Second, Head]).
names(rule(Head, [First, Second], _, _), [First, Second, Head]).
names((Goal :- One, Other), [First, Second, Head]) :-
    maplist(compound, [Goal, One, Other]),
    permutation([One, Other], [Left, Right]),
    Goal =.. [Head|Ends],
    Left =.. [First|Start],
    Right =.. [Second|End],
    [Ends, Start, End] =@= [[X, Y], [X, Z], [Z, Y]].

name_of_relation(Name) :- ( atom(Name) -> true ; integer(Name) ).
