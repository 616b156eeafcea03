:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/errors').
:- use_module('../../prolog/pyneuro/language/facts').
:- use_module('../../prolog/pyneuro/language/loader').
:- use_module('../../prolog/pyneuro/store').
:- use_module(support).

:- begin_tests(loader).

test(syntax_error_has_its_line) :-
    raises(model("a.\nb(.\n", _), 2-syntax(_)).
test(negation_through_a_helper) :-
    raises(model("p :- \\+ h.\nh <= p.", _), 1-negation_cycle(p/0, h/0)).
test(label_column_through_a_helper) :-
    raises(model(":- input(t/2). :- output(y/1, binary).\nL :: y(X) :- t(X, L).\n\c
                  high(X) :- t(X, 1).\ny(X) <= high(X).", _),
           4-reads_labels(t/2, 2)).
test(other_columns_may_be_read) :-
    model(":- input(t/2). :- output(y/1, binary).  L :: y(X) :- t(X, L).\n\c
           row(X, L) :- t(X, L).  y(X) <= row(X, _).", M),
    neural(M, y/1).
test(for_shares_only_what_the_rule_binds, Key == 'sum for 0'/1) :-
    model(":- input(e/2).  h(X) <= sum(1 for e(X, _Y)).", M),
    once(memo(M, hidden(Key), h/1)).
test(unload) :-
    model("h <= 1.", M),
    unload_model(M),
    \+ current_module(M),
    \+ neural(M, _).
test(unload_takes_the_traced_module_too) :-
    model("h <= 1.", M),
    gensym(test_traced_, Traced),
    new_module(Traced),
    set_module(Traced:base(M)),
    assertz(Traced:(p :- h)),
    assertz(pyneuro_store:memo(M, traced, Traced)),
    unload_model(M),
    \+ current_module(Traced).

:- end_tests(loader).

:- begin_tests(bridge).

test(cells_round_trip, forall(member(Term, [a, 'A b', 1, 1.0, "s", [], '[]', f(-, - 1, -1, [a|b]), '$VAR'(1)]))) :-
    to_cell(Term, Cell),
    from_cell(Cell, Back),
    Back == Term.
test(guarded_words_the_error, Error == [model, "f.pl:3: unknown predicate or weight p/1"]) :-
    guarded(refuse(model, 'f.pl':3, unknown_predicate(p/1)), Error).
test(guarded_reports_failure, Kind == internal) :-
    guarded(fail, [Kind, _]).

:- end_tests(bridge).
