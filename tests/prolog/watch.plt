:- use_module(library(plunit)).
:- use_module(library(prolog_wrap)).
:- use_module('../../prolog/pyneuro/grounding/budget').
:- use_module('../../prolog/pyneuro/grounding/watch').
:- use_module(support).

% Run Goal as a query, in a Prolog where each reading of the stack costs 100,000 inferences.
with_costly_frames(Text, Goal, Readings) :-
    model(Text, M),
    start_clock,
    apply_limits(M, 0),
    flag(readings, _, 0),
    setup_call_cleanup(
        wrap_predicate(pyneuro_watch:innermost_rule(_, _, _, _), costly, _, costly_reading),
        within_limits(M, h/0, Goal),
        unwrap_predicate(pyneuro_watch:innermost_rule/4, costly)),
    flag(readings, Readings, Readings).

costly_reading :-
    flag(readings, Count, Count + 1),
    between(1, 100000, _),
    fail.

:- begin_tests(watch).

test(signals_that_pile_up_are_passed_over, true(between(1, 5, Readings))) :-
    with_costly_frames("h <= 1.", forall(between(1, 100, _), look), Readings).
test(an_endless_search_is_still_stopped) :-
    raises(with_costly_frames(":- limit(inferences, 300000).  h <= 1.", ( repeat, look, fail ), _),
           _-over_limit(h/0, inferences, 300000)).

:- end_tests(watch).
