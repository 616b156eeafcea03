:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/grounding/formulas').
:- use_module('../../prolog/pyneuro/grounding/probable').
:- use_module('../../prolog/pyneuro/grounding/prover').
:- use_module('../../prolog/pyneuro/grounding/uncertain').
:- use_module('../../prolog/pyneuro/language/choices').
:- use_module('../../prolog/pyneuro/language/expressions').
:- use_module('../../prolog/pyneuro/language/probabilities').
:- use_module('../../prolog/pyneuro/language/problog').
:- use_module('../../prolog/pyneuro/language/reader').
:- use_module(support).

% A model whose formulas are as yet empty.
opened(Text, M) :-
    model(Text, M),
    open_prover(M, [], 0, _),
    next_world,
    take_formulas(_, _, _, _).

:- begin_tests(problog).

test(its_spellings_are_read, Terms =@= [(a :- not(b)), ::(0.5, \+ a), (a :- \+ b, c)]) :-
    model("", M),
    open_string("a <- not b. 0.5::\\+a. a:-\\+b, c.", Stream),
    findall(Term, ( between(1, 3, _), read_either(Stream, text, M, Term, _) ), Terms).
test(its_operators_do_not_stay, fail) :-
    model("a <- true.", M),
    current_op(_, _, M:(<-)).
test(what_we_lack) :-
    once(lacking(goal, subquery/3, _)),
    once(lacking_library('plugin.py')),
    \+ lacking_library(library(lists)).
test(selections_come_only_when_called, Counts == [0, 4]) :-
    findall(Count,
            ( member(Body, [member(_, []), select_uniform(1, [], _, _)]),
              Entries = [ran(use_module(library(lists)))-place(f:1, []), clause((a :- Body))-place(f:2, [])],
              library_entries(no_model, Entries, More),
              length(More, Count)
            ),
            Counts).

:- end_tests(problog).

:- begin_tests(choices).

test(numbers, Numbers == [0.25, 0.5]) :-
    chance_numbers([1/4, 0.5], model-(f:1), Numbers).
test(too_much, throws(error(pyneuro(model, f:1, sum_above_one(_)), _))) :-
    chance_numbers([0.75, 0.5], model-(f:1), _).
test(uncertainty_goes_up_the_calls, Keys == [a/0, b/0]) :-
    model("0.5 :: a. b :- a, c. c.", M),
    has_probabilities(M),
    findall(Key, uncertain(M, Key), Keys).
test(other_models_have_none, fail) :-
    model("query(a). h <= 1.", M),
    has_probabilities(M).
test(a_model_may_have_its_own_prob, fail) :-
    model("prob(1). 0.5 :: a.", M),
    probability_form(M, prob(a), _, _).

:- end_tests(choices).

:- begin_tests(formulas).

test(what_is_certain_needs_no_literal, Found == [1-[], 2-[]]) :-
    opened("0.5 :: a. e(1). e(2). p(X) :- p(X) ; e(X).", M),
    findall(X-Literals, located(M, solve(M, none, p(X), Literals, [])), Unsorted),
    msort(Unsorted, Found).
test(an_instance_has_one_choice, Numbers == [[0.2, 0.3]]) :-
    opened("0.2 :: a(1) ; 0.3 :: a(2). b :- a(_), a(1), \\+ a(2).", M),
    forall(solve(M, none, b, _, []), true),
    take_formulas(_, Choices, Negations, _),
    assertion(Negations \== []),
    findall(Own, member([_, 2, _, Own], Choices), Numbers),
    choice_texts(M, _, [[_, "true", "a(1)", "a(2)"]]).
test(a_neural_chance_waits_to_be_proved, Arguments == [x]) :-
    opened(":- weight(w(_), []). w(X) :: a(X).", M),
    forall(solve(M, none, a(x), _, []), true),
    findall(Each, ( take_chance(_, Atom), arg(1, Atom, Each) ), Arguments).
test(the_own_queries_come_once_each, Texts == ["a(1)", "a(2)", "b"]) :-
    opened("0.5 :: a(X) :- between(1, 2, X). b. query(a(_)). query(b). query(a(1)).", M),
    asks_probability(M, query(_)),
    probability_atoms(M, query(_), Atoms),
    maplist(probability_text, Atoms, Texts).

:- end_tests(formulas).
