:- module(pyneuro_driver, [load_model/6]).
:- use_module([grounding/codegen, grounding/probable]).
:- use_module([language/export, language/loader]).

/** <module> From a model's text to the clauses that prove its atoms */

%!  load_model(+M, +File, +Text, +Functions, -Program, -Facts) is det.
%   Functions lists [Name, Arity] for Python's functions. Program describes the
%   model to Python. Facts has [File, Relations] for the facts in its files.
load_model(M, File, Text, Functions, Program, Facts) :-
    read_and_check(M, File, Text, Functions, Entries, Facts),
    generate_predicates(M),
    run_late_directives(M, Entries),
    generate_probabilities(M),
    generate_provers(M),  % only now, as an initialization may add clauses that make a goal repeat
    set_module(M:program_space(0)),  % no bound: the facts of the data will be clauses too
    program(M, Entries, Program).
