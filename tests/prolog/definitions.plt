:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/driver').

:- begin_tests(definitions).

definitions(Text, Sorted) :-
    gensym(defined_, M),
    load_model(M, 'model.pl', Text, [], Program, _),
    get_dict(definitions, Program, Definitions),
    sort(Definitions, Sorted).

test(only_what_a_rule_reaches, Uses == ['e/1'-[], 'h/1'-['p/1'], 'p/1'-['e/1', 'q/2'], 'q/2'-[]]) :-
    definitions(":- input(e/1). h(X) <= p(X). p(X) :- e(X), call(q(1), X). q(_, _). other(X) :- e(X).", Found),
    findall(Key-Used, member([Key, _, Used], Found), Uses).
test(not_names_or_facts, First == Second) :-
    definitions(":- input(e/1). h(X) <= e(X).", First),
    definitions(":- input(e/1). e(a).\nh(Node) <= e(Node).", Second).
test(an_atom_is_not_a_number, true(First \== Second)) :-
    definitions(":- input(e/1). h <= e(1).", First),
    definitions(":- input(e/1). h <= e('1').", Second).
test(shared_variables_count, true(First \== Second)) :-
    definitions(":- input(e/2). h(X) <= e(X, X).", First),
    definitions(":- input(e/2). h(X) <= e(X, _).", Second).

:- end_tests(definitions).
