:- module(pyneuro_calls,
          [ terms_of_use/4, open_calls/3, guard/2, unguard/2, each_answer/7, each_text/6, each_member/6,
            value_cells/3, standard_order/3, read_goals/3, reason/3 ]).
:- use_module('../errors').
:- use_module(failures).
:- use_module('../language/facts').
:- use_module('../language/goals').
:- use_module('../language/source').
:- use_module('../store').
:- use_module(budget).
:- use_module(encoding).
:- use_module('../language/limits').
:- use_module(prover).
:- use_module(watch).

/** <module> What pyneuro/grounding/sets asks of Prolog

Bindings come as Columns of cells, one for each of the variables whose numbers are in Given.
All state belongs to the calling thread.
*/

:- thread_local missed/1.

%!  terms_of_use(+M, +Facts, -Obstacle, -Terms) is det.
%   Obstacle says why M must be proved a goal at a time, or is empty. Terms are the fields of Python's Terms.
terms_of_use(M, Facts, Obstacle, [Groundings, Depth, Splits, @(Random)]) :-
    memoized(M, obstacle_to_sets, Obstacle, ( obstacle(M, Obstacle) -> true ; Obstacle = '' )),
    memoized(M, is_random, Random, ( built_in_used(M, Key), is_random(Key) -> Random = true ; Random = false )),
    limit(M, groundings, Facts, Groundings),
    limit(M, depth, Facts, Depth),
    ( setting(M, splits, Name/2, _) -> Splits = Name ; Splits = '' ).

obstacle(M, 'the model has probabilities') :-
    memo(M, role(_), circuit).
obstacle(M, Obstacle) :-
    member(Name, [depth, term_size, inferences, memory]),
    setting(M, limit(Name), Size, _),
    default_limit(Name, Default, _),
    Size < Default,
    format(atom(Obstacle), 'the model lowers the limit on ~w', [Name]).
obstacle(M, Obstacle) :-
    built_in_used(M, Key),
    changes_state(Key),
    format(atom(Obstacle), 'the model uses ~w, so the order of its calls may matter', [Key]).

% Any term in a body may be a goal or a function.
built_in_used(M, Name/Arity) :-
    (   rule(M, _, _, rule(_, Body, _, _, _), _)
    ;   helper(M, _, clause(_, Body, _), _)
    ;   computed(M, _, clause(_, _, Body, _), _)
    ),
    Body \== true,
    sub_term(Term, Body),
    callable(Term),
    functor(Term, Name, Arity, _),
    \+ declared(M, Name/Arity),
    \+ helper(M, Name/Arity, _, _).

changes_state(Key) :-
    memberchk(Key, [ assert/1, asserta/1, assertz/1, retract/1, retractall/1, recorda/2, recordz/2, b_setval/2,
                     nb_setval/2, gensym/2, set_random/1, read/1 ]).

is_random(Name/_) :-
    ( Name == maybe -> true ; atom(Name), sub_atom(Name, 0, _, _, random) ).

%!  open_calls(+M, +Facts, +Keys) is det.
%   Keys are the predicates that have facts, none of which this thread holds yet.
open_calls(M, Facts, Keys) :-
    start_clock,
    apply_limits(M, Facts),
    guard(M, Keys).

%!  guard(+M, +Keys) is det.
%!  unguard(+M, +Keys) is det.
%   Drop the facts of Keys. A goal that reads a guarded predicate is stopped, and each_answer/7 names it.
guard(M, Keys) :-
    unguard(M, Keys),
    forall(stored_fact(M, Keys, Key, Fact), assertz(M:(Fact :- pyneuro_calls:miss(Key)))).

unguard(M, Keys) :-
    forall(stored_fact(M, Keys, _, Fact), retractall(M:Fact)).

stored_fact(M, Keys, Text, Fact) :-
    input(M, Key, _, _),
    key_text(Key, Text),
    memberchk(Text, Keys),
    key(Atom, Key),
    fact_goal(M, Atom, _, Fact).

:- public miss/1.
miss(Key) :-
    assertz(missed(Key)),       % as the goal may catch what is thrown
    throw(pyneuro_missed).

%!  each_answer(+M, +Call, +Count, +Columns, -Sizes, -Cells, -Missing) is det.
%   Call is call(Goal, Given, Binds). Sizes counts each binding's distinct answers, and Cells has the values
%   of Binds in all of them. If Missing names an input, they mean nothing.
each_answer(M, call(Encoded, GivenNumbers, BindNumbers), Count, Columns, Sizes, Cells, Missing) :-
    decoded(Variables, Encoded, Written),
    maplist(variable(Variables), GivenNumbers, Given),
    maplist(variable(Variables), BindNumbers, Binds),
    translate_goal(M, Written, Goal, _),
    once(neural(M, Blamed)),
    abolish_private_tables,
    retractall(missed(_)),
    catch(findall(Answers,
                  ( binding(Count, Columns, Given),
                    within_limits(M, Blamed, findall(Binds, M:Goal, Found)),
                    sort(Found, Answers)
                  ),
                  Each),
          Error,
          ( missed(_) -> true ; throw(Error) )),
    (   missed(Key)
    ->  Missing = [Key], Sizes = [], Cells = []
    ;   Missing = [],
        maplist(length, Each, Sizes),
        append(Each, Rows),
        append(Rows, Terms),
        maplist(answer_cell, Terms, Cells)
    ).

variable(Variables, Number, Variable) :-
    memberchk(Number-Variable, Variables).

answer_cell(Term, Cell) :-
    (   atomic(Term)
    ->  ( blob(Term, Type), \+ atom(Term), Type \== reserved_symbol -> type_error(constant, Term) ; true )
    ;   check_nesting(Term, 100, grounding, nowhere),
        must_be(ground, Term),
        term_size(Term, Size),
        must_be(between(0, 2000), Size)
    ),
    to_cell(Term, Cell).

% Each row of Columns in turn.
binding(Count, Columns, Given) :-
    maplist(compound_name_arguments_of(column), Columns, Arrays),
    between(1, Count, Row),
    maplist(term_at(Row), Arrays, Given).

compound_name_arguments_of(Name, Arguments, Term) :-
    compound_name_arguments(Term, Name, Arguments).

term_at(Row, Array, Term) :-
    arg(Row, Array, Cell),
    from_cell(Cell, Term).

%!  each_text(+M, +Encoded, +Given, +Count, +Columns, -Texts) is det.
each_text(_, Encoded, Given, Count, Columns, Texts) :-
    findall(Text, ( instance(Encoded, Given, Count, Columns, Term), term_text(Term, Text) ), Texts).

%!  each_member(+M, +Encoded, +Given, +Count, +Columns, -Members) is det.
%   Members has [Name, Declaration] for each instance of a weight's name.
each_member(M, Encoded, Given, Count, Columns, Members) :-
    findall([Text, Index],
            ( instance(Encoded, Given, Count, Columns, Name), term_text(Name, Text), member_declaration(M, Name, Index) ),
            Members).

instance(Encoded, Numbers, Count, Columns, Term) :-
    decoded(Variables, Encoded, Term),
    maplist(variable(Variables), Numbers, Given),
    binding(Count, Columns, Given).

%!  value_cells(+M, +Cells, -Values) is det.
%   Values are the same terms, as value_cell/2 gives them.
value_cells(_, Cells, Values) :-
    maplist(from_cell, Cells, Terms),
    maplist(value_cell, Terms, Values).

%!  standard_order(+M, +Cells, -Order) is det.
%   Order has the positions of Cells, from 0, in the standard order of their terms.
standard_order(_, Cells, Order) :-
    findall(Term-Position, ( nth0(Position, Cells, Cell), from_cell(Cell, Term) ), Pairs),
    keysort(Pairs, Sorted),
    pairs_values(Sorted, Order).

%!  read_goals(+M, +Texts, -Goals) is det.
%   Goals has [Key, Text, Encoded] for each, where Key is the neural predicate that is asked.
read_goals(M, Texts, Goals) :-
    maplist(read_asked(M), Texts, Goals).

read_asked(M, Given, [KeyText, Text, Encoded]) :-
    read_query(M, Given, Goal),
    check_nesting(Goal, 100, grounding, nowhere),
    asked_key(M, Goal, Key),
    key_text(Key, KeyText),
    term_text(Goal, Text),
    term_variables(Goal, Variables),
    encoded(Variables, [], Goal, Encoded).

%!  reason(+M, +Atom, -Reason) is det.
%   Reason is an atom that says why Atom has no proof.
reason(M, Atom, Reason) :-
    failure_text(M, Atom, Text),
    atom_string(Reason, Text).
