:- module(pyneuro_trace, [start_trace/2, take_trace/2]).
:- use_module(['../errors', '../store', '../variables']).
:- use_module(['../grounding/codegen', '../grounding/fetching', '../grounding/order', '../grounding/prover']).
:- use_module('../language/facts').
:- use_module(support).

/** <module> Proving with a record of each grounding's goals and facts

The forest holds only integers. For an explanation, the same rules are
generated again in a module that inherits everything else from the model's,
with a last goal that writes the grounding down. Ordinary proofs pay nothing.

A rule's *goals* are its items in the order that they run, and then its
optional inputs.
*/

:- thread_local grounding/4,    % the rule's index, the head's Id, its text, a goal(Text, Behind) for each goal
                fact/1.         % Atom, in the order of the facts' numbers

%!  start_trace(+M, -Layouts) is det.
%   Trace what this thread's prover proves. Layouts has [Goals, Slots] for each rule. A goal is
%   [Slot, ReadsData, Variables], where Slot is the one that it fills or -1. A slot is its variables.
%   Variables are numbers, and those of the head are left out.
start_trace(M, Layouts) :-
    with_mutex(pyneuro_codegen, memoized(M, traced, Traced, traced_module(M, Traced))),
    prove_in(Traced),
    findall(Layout, layout(M, Layout), Layouts).

traced_module(M, Traced) :-
    atom_concat(M, '_traced', Traced),
    set_module(Traced:class(temporary)),
    set_module(Traced:base(M)),
    generate_provers(M, Traced, recording(M)).

recording(M, Index, Rule, Id, pyneuro_trace:record(Index, Id, Head, Notes)) :-
    Rule = rule(Head, _, _, _, _),
    rule_goals(M, Rule, Goals),
    maplist(note(M), Goals, Notes).

% Each is goal(Written, Variables, Use), where Use is `holds` or value(the slot's Id).
rule_goals(M, rule(Head, Items, Slots, _, _), Goals) :-
    key(Head, Key),
    ordered_steps(M, Key, Items, Head, Steps),
    convlist(step_goal, Steps, Needed),
    convlist(optional_input(M), Slots, Optional),
    append(Needed, Optional, Goals).

step_goal(step(item(_, _, Written, Variables, Use), _, _), goal(Written, Variables, Use)).

optional_input(M, slot(optional, Atom, Id), goal(Atom, Variables, value(Id))) :-
    key(Atom, Key),
    input(M, Key, _, _),
    term_variables(Atom, Variables).

note(M, goal(Written, _, Use), Note) :-
    (   Use = value(Id)
    ->  ( key(Written, Key), input(M, Key, _, _) -> Note = value(Id, Written) ; Note = nothing )
    ;   reads_data(M, Written) -> Note = data(Written)
    ;   ( Written = (_ is _) ; Written = (_ = _) ; Written == true ) -> Note = nothing
    ;   Note = test(Written)
    ).

:- public record/4.
record(Index, Id, Head, Notes) :-
    short_text(Head, Text),
    maplist(noted, Notes, Goals),
    assertz(grounding(Index, Id, Text, Goals)).

noted(nothing, goal("", true)).
noted(test(Goal), goal(Text, true)) :- short_text(Goal, Text).
noted(data(Goal), goal(Text, Goal)) :- short_text(Goal, Text).
noted(value(Id, Atom), Noted) :- ( Id < 0 -> noted(nothing, Noted) ; noted(data(Atom), Noted) ).

% A proof over a long list must not print each of its tails whole.
short_text(Term, Text) :-
    name_options([max_depth(12), priority(999)], Options),
    (   ground(Term)
    ->  format(string(Text), '~W', [Term, Options])
    ;   copy_term_nat(Term, Copy),
        numbervars(Copy, 0, _, [singletons(true)]),
        format(string(Text), '~W', [Copy, [numbervars(true)|Options]])
    ).

layout(M, [Described, SlotVariables]) :-
    rule(M, _, _, Rule, _),
    Rule = rule(Head, _, Slots, _, _),
    rule_goals(M, Rule, Goals),
    maplist(described_goal(M, Head, Slots), Goals, Described),
    maplist(slot_variables(Head), Slots, SlotVariables),
    term_variables(Described-SlotVariables, Variables),
    foldl(count, Variables, 0, _).

count(Number, Number, Next) :-
    Next is Number + 1.

described_goal(M, Head, Slots, goal(Written, Variables, Use), [Slot, @(ReadsData), Own]) :-
    ( Use = value(Id), nth0(Position, Slots, slot(_, _, Same)), Same == Id -> Slot = Position ; Slot = -1 ),
    ( reads_data(M, Written) -> ReadsData = true ; ReadsData = false ),
    other_variables(Variables, Head, Own).

slot_variables(Head, slot(_, Term, _), Variables) :-
    other_variables(Term, Head, Variables).

%!  take_trace(+M, -Trace) is det.
%   Trace is [Groundings, Facts]. A grounding is [Rule, Id, HeadText, GoalTexts, FactNumbers], with a text and
%   a list of numbers for each goal. They come in the order of the forest's rows. A fact is
%   [Text, Key, Cells, Place], where Place is that of its first clause, if it has one.
take_trace(M, [Groundings, Facts]) :-
    setup_call_cleanup(
        trie_new(Known),
        findall([Index, Id, Head, Texts, Numbers],
                ( retract(grounding(Index, Id, Head, Goals)),
                  maplist(arg(1), Goals, Texts),
                  maplist(goal_facts(M, Known), Goals, Numbers)
                ),
                Groundings),
        trie_destroy(Known)),
    findall(Fact, ( retract(fact(Atom)), exported_fact(M, Atom, Fact) ), Facts).

goal_facts(M, Known, goal(_, Goal), Numbers) :-
    (   Goal == true -> Numbers = []
    ;   trie_lookup(Known, goal(Goal), Found) -> Numbers = Found
    ;   only_fetching(facts_behind(M, Goal, Facts)),
        maplist(fact_number(Known), Facts, Numbers),
        trie_insert(Known, goal(Goal), Numbers)
    ).

fact_number(Known, Atom, Number) :-
    (   trie_lookup(Known, fact(Atom), Found)
    ->  Number = Found
    ;   ( trie_lookup(Known, count, Number) -> true ; Number = 0 ),
        Next is Number + 1,
        trie_update(Known, count, Next),
        trie_insert(Known, fact(Atom), Number),
        assertz(fact(Atom))
    ).

exported_fact(M, Atom, [Text, KeyText, Cells, Place]) :-
    term_text(Atom, Text),
    key(Atom, Key),
    key_text(Key, KeyText),
    Atom =.. [_|Arguments],
    maplist(to_cell, Arguments, Cells),
    (   ( computed(M, Key, clause(_, Head, _, _), Where) ; helper(M, Key, clause(Head, _, _), Where) ),
        \+ Head \= Atom
    ->  where_text(Where, Place)
    ;   Place = ""
    ).
