:- module(pyneuro_trying, [tried/4, cell_keys/2, cell_arguments/3]).
:- use_module([library(apply), library(lists), library(solution_sequences)]).
:- use_module('../language/facts').

/** <module> Calling background clauses with arguments that their author may not have foreseen */

:- meta_predicate tried(0, +, +, -).

%!  tried(:Goal, +Answers, +Inferences, -Fault) is nondet.
%   Each answer of Goal, with Fault 0. If it raises an error, passes either limit or leaves a variable, there is
%   one answer instead, with Fault 1 and zeros for the variables.
tried(Goal, Answers, Inferences, Fault) :-
    Most is Answers + 1,
    (   catch(call_with_inference_limit(findall(Goal, limit(Most, Goal), Found), Inferences, Result), error(_, _), fail),
        Result \== inference_limit_exceeded,
        \+ length(Found, Most),
        ground(Found),
        forall(member(Each, Found), ( term_size(Each, Size), Size =< 2000 ))
    ->  Fault = 0,
        member(Goal, Found)
    ;   Fault = 1,
        term_variables(Goal, Variables),
        maplist(=(0), Variables)
    ).

%!  cell_keys(+Cells, -Keys) is det.
%   Keys has the distinct [Name, Arity] of these atoms, each of which may be written Atom :- [].
cell_keys(Cells, Keys) :-
    findall([Name, Arity],
            (   member(Cell, Cells),
                from_cell(Cell, Term),
                ( Term = (Atom :- []) -> true ; Atom = Term ),
                callable(Atom),
                functor(Atom, Name, Arity)
            ),
            All),
    sort(All, Keys).

%!  cell_arguments(+Cells, +Name, -Rows) is det.
%   Rows has the arguments, as cells, of those of these atoms that are called Name.
cell_arguments(Cells, Name, Rows) :-
    findall(Row, ( member(Cell, Cells), from_cell(Cell, Atom), Atom =.. [Name|Arguments], maplist(to_cell, Arguments, Row) ), Rows).
