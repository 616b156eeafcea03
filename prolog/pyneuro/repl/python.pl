:- module(pyneuro_repl_python,
          [ set_workspace/1, has_workspace/0, no_model/0, ask/2, ask/3, refuse_goal/2, expect/2,
            world_name/2, world_id/3, path_text/2 ]).
:- use_module('../errors').

/** <module> Asking the Python side of the toplevel

The workspace is a pyneuro.repl.Workspace, which holds the model and its facts.
*/

:- dynamic workspace/1.

%!  set_workspace(+Workspace) is det.
set_workspace(Workspace) :-
    retractall(workspace(_)),
    assertz(workspace(Workspace)).

%!  has_workspace is semidet.
has_workspace :-
    workspace(_).

%!  no_model is det.
%   Throw the error that says so.
no_model :-
    refuse_goal('No model is loaded. If its file had a mistake, correct that and call make.', []).

%!  ask(+Call, -Result) is det.
%   Call a method of the workspace. What Python raises is thrown as a message.
ask(Call, Result) :-
    ( workspace(Workspace) -> true ; no_model ),
    ask(Workspace, Call, Result).

%!  ask(+Object, +Call, -Result) is det.
ask(Object, Call, Result) :-
    Call =.. [Name|Arguments],
    flush_output(user_output),
    catch(with_python_interrupts(janus:py_call('pyneuro.repl.calls':answer(Object, Name, Arguments), Reply)),
          error(python_error('KeyboardInterrupt', _), _),
          Reply = [error, 'Interrupted']),
    (   Reply = [error, Message]
    ->  refuse_goal('~w', [Message])
    ;   Reply = [result, Result]
    ).

% Python gets Ctrl-C meanwhile, since only it can stop torch, and the threads that prove.
with_python_interrupts(Goal) :-
    (   thread_self(main)
    ->  setup_call_cleanup(on_signal(int, Handler, default), Goal, on_signal(int, _, Handler))
    ;   call(Goal)
    ).

%!  refuse_goal(+Format, +Arguments) is det.
%   Throw error(pyneuro(Message), _). Its context is bound, so that the toplevel adds no backtrace.
refuse_goal(Format, Arguments) :-
    format(string(Message), Format, Arguments),
    throw(error(pyneuro(Message), toplevel)).

%!  expect(+Type, @Term) is det.
%   As must_be/2, without a backtrace.
expect(Type, Term) :-
    catch(must_be(Type, Term), error(Error, _), throw(error(Error, toplevel))).

:- multifile prolog:error_message//1.
prolog:error_message(pyneuro(Message)) -->
    { split_string(Message, "\n", "", [First|Lines]) },
    [ '~w'-[First] ],
    later_lines(Lines).

later_lines([]) --> [].
later_lines([Line|Lines]) --> [ nl, '~w'-[Line] ], later_lines(Lines).

%!  world_name(?Example, -Name) is det.
%   Name is how Python knows a world. It is empty for a variable, and for
%   `none`, the id of the common facts, unless a world is called that.
world_name(Example, Name) :-
    (   ( \+ ground(Example) ; Example == none, ask(has_world(none), @(false)) )
    ->  Name = ""
    ;   term_text(Example, Name)
    ).

%!  world_id(+M, +Name, ?Example) is semidet.
world_id(M, Name, Example) :-
    (   atom_length(Name, 0) -> Id = none ; term_string(Id, Name, [module(M)]) ),
    Example = Id.

%!  path_text(+Path, -Text) is det.
path_text(Path, Text) :-
    (   ( atom(Path) ; string(Path) )
    ->  atom_string(Path, Text)
    ;   refuse_goal('write a file\'s name in quotes, as in \'data.pl\'', [])
    ).
