:- module(pyneuro_repl_probable, [prob/2, prob/3, prob/4, most_probable/2, most_probable/3, most_probable/4]).
:- use_module('../language/probabilities').
:- use_module([python, scope]).

/** <module> Probabilities at the prompt */

%!  prob(+Goal, ?Probability) is nondet.
%!  prob(+Goal, +Evidence, ?Probability) is nondet.
%!  prob(+Goal, +Evidence, ?Probability, ?Example) is nondet.
%   Each answer of Goal with its probability, given the model's own evidence and Evidence, a goal or a list of them.
prob(Goal, Probability) :-
    prob(Goal, true, Probability, _).

prob(Goal, Evidence, Probability) :-
    prob(Goal, Evidence, Probability, _).

prob(Goal, Evidence, Probability, Example) :-
    expect(callable, Goal),
    Asked = 'probability of'(Goal, Evidence),
    question(Asked, Example, M, Text, Name),
    ask(probabilities(Text, Name), Answers),
    member([Found, Probability, World], Answers),
    term_string(Asked, Found, [module(M)]),
    world_id(M, World, Example).

%!  most_probable(-Facts, -Probability) is det.
%!  most_probable(+Evidence, -Facts, -Probability) is det.
%!  most_probable(+Evidence, -Facts, -Probability, +Example) is det.
%   Facts has the likeliest outcome of each choice that the evidence depends on. Probability is theirs, given it.
most_probable(Facts, Probability) :-
    most_probable(true, Facts, Probability, _).

most_probable(Evidence, Facts, Probability) :-
    most_probable(Evidence, Facts, Probability, _).

most_probable(Evidence, Facts, Probability, Example) :-
    ( is_list(Evidence) -> comma_list(Goal, [true|Evidence]) ; Goal = Evidence ),
    question(Goal, Example, M, Text, Name),
    ask(most_probable(Text, Name), [Texts, Found]),
    maplist(read_fact(M), Texts, Facts),
    Probability = Found.

read_fact(M, Text, Fact) :-
    term_string(Read, Text, [module(M)]),
    Fact = Read.

question(Goal, Example, M, Text, Name) :-
    expect(acyclic, Goal),
    model_module(M),
    ( has_probabilities(M) -> true ; refuse_goal('the model has no probabilistic clause', []) ),
    copy_term_nat(Goal, Plain),
    format(string(Text), '~k', [Plain]),
    world_name(Example, Name).
