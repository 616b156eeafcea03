:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/repl').
:- use_module('../../prolog/pyneuro/repl/asking').
:- use_module('../../prolog/pyneuro/repl/discovering').
:- use_module('../../prolog/pyneuro/repl/editing').
:- use_module('../../prolog/pyneuro/repl/options').
:- use_module('../../prolog/pyneuro/repl/python').

% What needs Python is tested from there, in tests/test_repl.py.
:- begin_tests(repl).

known([epochs-integer, lr-number]).

test(options_in_both_forms, Given == py{epochs: 3, lr: 0.5}) :-
    known(Known),
    check_options([epochs(3), lr = 0.5], Known, Given).

test(bad_options,
     [ forall(member(Options, [ epochs(3), [epoch(3)], [epochs(0.5)], [epochs(_)], [epochs], [_], [_ = 1],
                                [epochs(1, 2)], [lr(1), epochs(2), lr(2)] ])),
       error(pyneuro(_))
     ]) :-
    known(Known),
    check_options(Options, Known, _).

test(no_model, [forall(member(Goal, [score(h, _), why_not(h), add_fact(x(1))])), error(pyneuro(_))]) :-
    call(Goal).

test(bad_options_of_discover, [forall(member(Options, [[budget], [budget(_)], [budget(1, 2)]])), error(pyneuro(_))]) :-
    discover(clauses, 'out.pl', Options).

test(unbound_goal, error(instantiation_error)) :-
    score(_, _).

test(world_survives_as_text, [forall(member(Id, [one, 'T 2', 7, m(3), "s", '7'])), Read == Id]) :-
    world_name(Id, Name),
    world_id(system, Name, Read).

test(common_world, Id == none) :-
    world_name(_, Name),
    world_id(system, Name, Id).

test(message_keeps_its_lines_and_tildes, Lines == ['~w'-["a ~w"], nl, '~w'-["b"]]) :-
    catch(refuse_goal('~w~nb', ['a ~w']), error(Error, _), true),
    once(phrase(prolog:error_message(Error), Lines)).

:- end_tests(repl).
