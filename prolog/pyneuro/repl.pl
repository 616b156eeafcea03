:- module(pyneuro_repl, [offer_commands/0, attach_workspace/1, toplevel/0]).
:- use_module(internals).
:- use_module([ repl/asking, repl/discovering, repl/editing, repl/listing, repl/predicting, repl/probable, repl/python,
                repl/rewriting, repl/scope, repl/weights ]).

/** <module> A model at SWI-Prolog's toplevel

The predicates that users call are in the modules under repl/. Python does
the work, in pyneuro/repl/.
*/

% Each with its arities, and how the help shows it.
command(score, [2, 3], 'score(Goal, Value)', 'each answer of Goal, with its value').
command(best_score, [3, 4], 'best_score(K, Goal, Value)', 'the K highest').
command(prob, [2, 3, 4], 'prob(Goal, Evidence, P)', 'each answer of Goal, with its probability').
command(most_probable, [2, 3, 4], 'most_probable(Facts, P)', 'the likeliest world, given the evidence').
command(why, [1, 2], 'why(Goal)', 'print the proof, or the rows, behind each answer').
command(why_not, [1, 2], 'why_not(Goal)', 'print where each rule fails').
command(importance, [0, 1], importance, 'rank tables and columns on held-out labels').
command(write_predictions, [1, 2], 'write_predictions(Out)', 'write the scores of the rows without a label').
command(in_model, [1, 2], 'in_model(Goal)', 'call Goal as the model\'s own clauses would').
command(current_fact, [1, 2], 'current_fact(Fact)', 'each fact or label: Atom, or Value :: Atom').
command(add_fact, [1, 2], 'add_fact(Fact)', 'add a fact, or change its value').
command(remove_fact, [1, 2], 'remove_fact(Fact)', 'remove the facts that match').
command(add_rule, [1], 'add_rule(Rule)', 'add a clause of any kind to the model').
command(remove_rule, [1], 'remove_rule(Rule)', 'remove the clauses that match').
command(reset_facts, [0], reset_facts, 'undo all adding and removing of facts').
command(load_data, [1], 'load_data(File)', 'add a file, a folder or a database').
command(current_weight, [2], 'current_weight(Name, Value)', 'each weight and family member').
command(discover, [2, 3], 'discover(Method, File)', 'find rules in the data, and write them').
command(train_model, [0, 1], 'train_model(Options)', 'train, as with [epochs(50), lr(0.001)]').
command(save_weights, [1, 2], 'save_weights(File)', 'write the weights').
command(load_weights, [1, 2], 'load_weights(File)', 'read them').
command(reset_weights, [0], reset_weights, 'go back to their first values').
command(reload_model, [0], reload_model, 'read the edited model, keeping the weights that fit').
command(pyneuro_help, [0], pyneuro_help, 'print this').

:- public pyneuro_help/0.
pyneuro_help :-
    forall(command(_, _, Usage, Meaning), format('~w~t~30|~w~n', [Usage, Meaning])),
    format('With worlds, give an id as one more argument, or to why and why_not as [example(Id)].~n').

%!  offer_commands is det.
%   Bring the commands and the language's operators into `user`.
offer_commands :-
    forall(( module_property(pyneuro, exported_operators(Operators)), member(op(Priority, Type, Name), Operators) ),
           op(Priority, Type, user:Name)),
    forall(( command(Name, Arities, _, _), member(Arity, Arities) ),
           ( export(pyneuro_repl:Name/Arity), user:import(pyneuro_repl:Name/Arity) )),
    set_prolog_flag(debug_on_error, false).  % or a mistake may end at the tracer's prompt

%!  attach_workspace(+Workspace) is det.
%   Make Workspace the one that the commands ask, and name its model's predicates in `user`.
attach_workspace(Workspace) :-
    offer_commands,
    (   has_workspace -> true ; at_halt(leave), print_message(banner, pyneuro_prompt) ),
    changing_model(set_workspace(Workspace)).

%!  toplevel is det.
%   Run the toplevel in a Prolog that Python started. It ends in halt/1, which saves the history.
toplevel :-
    on_signal(int, _, debug),
    prepare_toplevel,
    repeat,
    user:prolog,
    halt(0).

% A script means what it says. A person is warned, once.
leave :-
    (   stream_property(user_input, tty(true)),
        current_prolog_flag(exit_status, 0),
        ask(needs_warning, @(true))
    ->  print_message(warning, pyneuro_unsaved),
        cancel_halt(unsaved_weights)
    ;   janus:py_call('pyneuro.repl.calls':finish())
    ).

:- multifile prolog:message//1.
prolog:message(unhandled_exception(error(Error, Context))) -->  % as it reads with debug_on_error
    prolog:translate_message(error(Error, Context)).
prolog:message(pyneuro_prompt) -->
    [ 'score(Goal, Value) asks the model, and pyneuro_help lists the rest. Ctrl-D leaves.' ].
prolog:message(pyneuro_unsaved) -->
    [ 'The trained weights are not saved. Call save_weights(File), or leave again to lose them.' ].
