:- module(pyneuro_repl_asking,
          [ score/2, score/3, best_score/3, best_score/4, why/1, why/2, why_not/1, why_not/2,
            importance/0, importance/1 ]).
:- use_module(library(solution_sequences)).
:- use_module(['../errors', '../language/probabilities', '../store']).
:- use_module([options, python, scope]).

/** <module> Scores, and their explanations

A goal goes to Python as text. All its answers come back from one run of the
model, and are then handed out on backtracking.
*/

%!  score(+Goal, ?Value) is nondet.
%!  score(+Goal, ?Value, ?Example) is nondet.
%   Value is the value of Goal, an atom of a neural predicate or of an input
%   that has a shape; for an output, its score. Fails without a proof. Example
%   is the id of the answer's world, or `none` where the data is one world.
score(Goal, Value) :-
    score(Goal, Value, _).

score(Goal, Value, Example) :-
    answers(Goal, Example, Answers),
    answer(Answers, Goal, Value, Example, _).

answers(Goal, Example, Answers) :-
    goal_text(Goal, Text),
    world_name(Example, World),
    ask(score(Text, World), Answers).

answer(Answers, Goal, Value, Example, World) :-
    model_module(M),
    member([Text, Value, World], Answers),
    term_string(Atom, Text, [module(M)]),
    Goal =.. [_|Asked],
    Atom =.. [_|Found],
    maplist(answer_argument, Asked, Found),
    world_id(M, World, Example).

% Python may have read a date as its seconds. Any other argument without variables came back as it was.
answer_argument(Asked, Found) :-
    ( ground(Asked), number(Found), \+ number(Asked) -> true ; Asked = Found ).

goal_text(Goal, Text) :-
    expect(callable, Goal),
    expect(acyclic, Goal),
    must_have_value(Goal),
    copy_term_nat(Goal, Plain),
    format(string(Text), '~k', [Plain]).

must_have_value(Goal) :-
    model_module(M),
    key(Goal, Key),
    (   ( helper(M, Key, _, _), \+ uncertain(M, Key) ; input(M, Key, none, _) )
    ->  refuse_goal('cannot ask ~q for a score or its proof: it is only true or false, so call it as it is',
                    [Key])
    ;   true
    ).

%!  best_score(+K, +Goal, -Value) is nondet.
%!  best_score(+K, +Goal, -Value, ?Example) is nondet.
%   The K answers of score/3 with the highest values, the highest first. Those that differ only by
%   rounding are in the standard order of terms.
best_score(K, Goal, Value) :-
    best_score(K, Goal, Value, _).

best_score(K, Goal, Value, Example) :-
    expect(positive_integer, K),
    findall(Goal-Example-Found, score(Goal, Found, Example), Unsorted),
    msort(Unsorted, Answers),
    maplist(answer_number, Answers, Numbers),
    ask(ranks(Numbers), Places),
    compound_name_arguments(ByPlace, answers, Answers),
    limit(K, member(Place, Places)),
    arg(Place, ByPlace, Goal-Example-Value).

answer_number(Goal-_-Value, Number) :-
    (   ( Value = Number ; Value = [Number] ), number(Number)
    ->  true
    ;   refuse_goal('~q has several numbers: pick one with nth0/3, and rank with order_by/2', [Goal])
    ).

%!  why(+Goal) is nondet.
%!  why(+Goal, +Options) is nondet.
%   Print the proof of each answer of Goal; for a model that reads tables, their rows and cells.
%   Options are steps(Count), component(ClassOrPosition), example(Id) and proof(Boolean).
why(Goal) :-
    why(Goal, []).

why(Goal, Options) :-
    check_options(Options, [steps-positive_integer, component-ground, example-any, proof-boolean], Given),
    ( get_dict(proof, Given, Whole) -> put_dict(proof, Given, @(Whole), Flagged) ; Flagged = Given ),
    ( del_dict(example, Flagged, Example, Rest) -> true ; Rest = Flagged ),
    (   get_dict(component, Rest, Class), \+ atomic(Class)
    ->  term_text(Class, Written),
        put_dict(component, Rest, Written, Passed)
    ;   Passed = Rest
    ),
    answers(Goal, Example, Answers),
    % Without an answer, Python says why there is none.
    ( answer(Answers, Goal, _, Example, World) *-> true ; world_name(Example, World) ),
    goal_text(Goal, Text),
    ask(why(Text, World, Passed), Explanation),
    format('~N~w~n', [Explanation]).

%!  why_not(+Goal) is det.
%!  why_not(+Goal, +Options) is det.
%   Print, for each rule of a Goal that has no proof, the first goal that fails. The option is example(Id).
why_not(Goal) :-
    why_not(Goal, []).

why_not(Goal, Options) :-
    check_options(Options, [example-ground], Given),
    ignore(get_dict(example, Given, Example)),
    world_name(Example, World),
    goal_text(Goal, Text),
    ask(why_not(Text, World), Failure),
    format('~N~w~n', [Failure]).

%!  importance is det.
%!  importance(+Options) is det.
%   Print the tables and columns by their importance. Options are labels(Count), repeats(Count) and seed(Seed).
importance :-
    importance([]).

importance(Options) :-
    check_options(Options, [labels-positive_integer, repeats-positive_integer, seed-nonneg], Given),
    ask(importance(Given), Ranking),
    format('~N~w~n', [Ranking]).
