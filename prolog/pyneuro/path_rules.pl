:- module(pyneuro_path_rules, [likely_end/6, end_evidence/6]).
:- use_module([library(apply), library(error), library(lists)]).
:- use_module('language/facts').

/** <module> The evidence of path rules in a knowledge graph

call(Triple, Head, Relation, Tail) gives the graph. A *step* is Relation or inverse(Relation).
call(Rule, Step, Body, Weight, Slope, Right, Cases) gives the rules, whose Body is a list of steps or has(Step).

pyneuro/grounding/path_rules does the work. The prover of sets goes there directly, with whole columns.
*/

:- meta_predicate likely_end(3, 6, +, +, +, ?), end_evidence(3, 6, +, +, +, ?).

%!  likely_end(:Triple, :Rule, +Count, +Step, +Source, ?End) is nondet.
%   End is one of the Count entities that the rules speak most for, among those that Step does not
%   already lead to from Source.
likely_end(Triple, Rule, Count, Step, Source, End) :-
    must_be(positive_integer, Count),
    given_cells([Step, Source], [StepCell, SourceCell]),
    rulebook(Triple, Rule, Book),
    janus:py_call(Book:ends_of_one(StepCell, SourceCell, Count), Cells),
    member(Cell, Cells),
    from_cell(Cell, End).

%!  end_evidence(:Triple, :Rule, +Step, +Source, +End, ?Evidence) is semidet.
%   Evidence is a list of numbers. If the link is a fact, they are what they would be without it.
%   It fails for a relation that the graph does not have.
end_evidence(Triple, Rule, Step, Source, End, Evidence) :-
    given_cells([Step, Source, End], [StepCell, SourceCell, EndCell]),
    rulebook(Triple, Rule, Book),
    janus:py_call(Book:evidence_of_one(StepCell, SourceCell, EndCell), Found),
    Found = [Evidence].

given_cells(Terms, Cells) :-
    (   ground(Terms)
    ->  maplist(to_cell, Terms, Cells)
    ;   throw(error(format("path rules need the relation and the first entity. \c
                            To find heads, ask for the tails of inverse(Relation)", []), _))
    ).

% The prover drops its tables whenever the facts change.
:- table rulebook/3.
rulebook(Triple, Rule, Book) :-
    findall(Cells, ( call(Triple, Head, Relation, Tail), maplist(to_cell, [Head, Relation, Tail], Cells) ), Triples),
    rule_rows(Rule, Rules),
    janus:py_call('pyneuro.grounding.path_rules.rulebook':of_rows(Triples, Rules), Book, [py_object(true)]).

:- public rule_rows/2, inverse_cells/2.

% A row is [Step, Kind, Steps, Weight, Slope, Right, Cases], and a step in it [Relation, Direction].
rule_rows(Rule, Rows) :-
    findall(Row,
            ( call(Rule, Step, Body, Weight, Slope, Right, Cases), rule_row([Step, Body, Weight, Slope, Right, Cases], Row) ),
            Rows).

rule_row(Arguments, [Own, Kind, Steps, Weight, Slope, Right, Cases]) :-
    ground(Arguments),
    Arguments = [Step, Body, Weight, Slope, Right, Cases],
    ( Body = has(Only) -> Kind = has, Path = [Only] ; is_list(Body), Kind = path, Path = Body ),
    number(Weight), number(Slope), integer(Right), integer(Cases), Right >= 0, Cases >= 0,
    !,
    maplist(step_row, [Step|Path], [Own|Steps]).
rule_row(Arguments, _) :-
    Rule =.. [rule|Arguments],
    throw(error(format("~q is not rule(Step, Steps or has(Step), Weight, Slope, Right, Cases)", [Rule]), _)).

step_row(Step, [Cell, Direction]) :-
    ( Step = inverse(Relation) -> Direction = 1 ; Relation = Step, Direction = 0 ),
    to_cell(Relation, Cell).

inverse_cells(Cells, Inverses) :-
    findall(Inverse, ( member(Cell, Cells), from_cell(Cell, Relation), to_cell(inverse(Relation), Inverse) ), Inverses).
