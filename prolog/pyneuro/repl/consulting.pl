:- module(pyneuro_repl_consulting, [take_over/2]).
:- use_module('../repl').
:- use_module([embedding, python, weights]).

/** <module> A model file that Prolog was asked to consult

`swipl model.pl DATA... --weights FILE` is `pyneuro repl` with the same
arguments. Prolog reads only the directive that loads this library: our own
loader then reads the file from its start, so that it has one meaning.
*/

:- dynamic data_file/1, started/0.

%!  take_over(+Stream, +File) is det.
%   Stop consulting File, and load it as the model. A failure is printed.
take_over(Stream, File) :-
    set_stream(Stream, encoding(octet)),
    read_string(Stream, _, _),
    end_conditions,
    catch(load_model(File), error(Error, Context), print_message(error, error(Error, Context))).

% The library may be loaded under :- if(...), whose endif Prolog will now not read.
end_conditions :-
    (   catch(expand_term((:- endif), _), error(conditional_compilation_error(_, _), _), fail)
    ->  end_conditions
    ;   true
    ).

load_model(File) :-
    has_workspace,
    ask(is_model(File), @(true)),
    !,
    reload_model.
load_model(_) :-
    has_workspace,
    ask(unsaved, @(true)),
    refuse_goal('The trained weights would be lost: call save_weights or reset_weights first.', []).
load_model(File) :-
    command_line(File, Name, Data, Weights),
    offer_commands,
    python_side(Package),
    ask(Package, open_workspace(Name, Data, Weights), Workspace),
    attach_workspace(Workspace).

command_line(File, Name, Data, Weights) :-
    (   current_prolog_flag(os_argv, [_|Arguments]),
        append(_, [Name|Later], Arguments),
        exists_file(Name),
        same_file(Name, File)
    ->  (   append(Before, ['--weights', Weights|After], Later)
        ->  append(Before, After, Rest)
        ;   Rest = Later, Weights = @(none)
        ),
        (   append(Data, [Option|_], Rest), sub_atom(Option, 0, _, _, -) -> true ; Data = Rest ),
        ( started -> true ; assertz(started), forall(member(Each, Data), assertz(data_file(Each))) )
    ;   Name = File, Data = [], Weights = @(none)
    ).

% swipl goes on to consult each .pl file of its command line. Nothing in a data file may run,
% even if the model did not load.
:- multifile user:prolog_load_file/2.
:- dynamic user:prolog_load_file/2.
user:prolog_load_file(user:File, _) :-
    atom(File),
    retract(data_file(File)).

% make/0 knows only the files that Prolog consulted, and would leave the scores of the old rules in place.
% This fails, so that it goes on to list the undefined predicates.
:- multifile prolog:make_hook/2.
prolog:make_hook(after, Reloaded) :-
    has_workspace,
    \+ ( member(File, Reloaded), ask(is_model(File), @(true)) ),
    reload_model,
    fail.
