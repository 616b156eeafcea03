:- module(pyneuro_repl_weights,
          [ current_weight/2, train_model/0, train_model/1, save_weights/1, save_weights/2, load_weights/1,
            load_weights/2, reset_weights/0, reload_model/0 ]).
:- use_module(['../errors', '../store']).
:- use_module([options, python, scope]).

/** <module> Reading, training and keeping the weights at the prompt */

%!  current_weight(?Name, -Value) is nondet.
%   Name is a weight, or a member of a family, and Value a number or nested lists.
current_weight(Name, Value) :-
    model_module(M),
    (   ground(Name)
    ->  term_text(Name, Text)
    ;   ask(weight_names, Texts),
        member(Text, Texts),
        term_string(Read, Text, [module(M)]),
        Name = Read
    ),
    member_declaration(M, Name, Index),
    ask(weight(Text, Index), Found),
    Found \== @(none),
    Value = Found.

%!  train_model is det.
%!  train_model(+Options) is det.
%   Train from the present weights, and print the metrics. The options are those of `pyneuro train`.
train_model :-
    train_model([]).

train_model(Options) :-
    check_options(Options,
                  [ epochs-integer, lr-number, weight_decay-number, batch_size-integer, patience-integer,
                    average-integer, holdout-number, folds-integer, sample-integer, seed-integer,
                    progress-boolean, checkpoint-any, class_weights-any ],
                  Given),
    ( get_dict(progress, Given, Shown) -> put_dict(progress, Given, @(Shown), Flagged) ; Flagged = Given ),
    (   get_dict(checkpoint, Given, File)
    ->  path_text(File, Text),
        put_dict(checkpoint, Flagged, Text, Passed)
    ;   Passed = Flagged
    ),
    (   get_dict(class_weights, Given, Weights)
    ->  class_weights_text(Weights, Written),
        put_dict(class_weights, Passed, Written, All)
    ;   All = Passed
    ),
    ask(train(All), _).

% As on the command line: [cat=2, dog=1] becomes "cat=2,dog=1".
class_weights_text(Weights, Text) :-
    ( is_list(Weights) -> Items = Weights ; Items = [Weights] ),
    maplist(class_weight_text, Items, Texts),
    atomic_list_concat(Texts, ',', Text).

class_weight_text(Item, Text) :-
    (   nonvar(Item), ( Item = (Class = Weight) ; Item = Class-Weight )
    ->  format(string(Text), '~w=~w', [Class, Weight])
    ;   format(string(Text), '~w', [Item])
    ).

%!  save_weights(+File) is det.
%!  save_weights(+File, +Options) is det.
%   With force(true), it replaces a file that is not a weight file.
save_weights(File) :-
    save_weights(File, []).

save_weights(File, Options) :-
    path_text(File, Text),
    only_flag(force, Options, Force),
    ask(save_weights(Text, Force), _).

%!  load_weights(+File) is det.
%!  load_weights(+File, +Options) is det.
%   With reuse(true), it takes the weights that fit, even if the rules have changed.
load_weights(File) :-
    load_weights(File, []).

load_weights(File, Options) :-
    path_text(File, Text),
    only_flag(reuse, Options, Reuse),
    changing_facts(ask(load_weights(Text, Reuse), _)).

only_flag(Name, Options, @(Flag)) :-
    check_options(Options, [Name-boolean], Given),
    ( get_dict(Name, Given, Flag) -> true ; Flag = false ).

%!  reset_weights is det.
%   Back to the first values.
reset_weights :-
    ask(reset_weights, _).

%!  reload_model is det.
%   Read the model's file again, and keep the weights that are declared as they were.
reload_model :-
    changing_model(ask(reload_model, _)).
