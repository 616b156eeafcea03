:- module(pyneuro_exits, [forbid_exits/0]).
:- use_module(library(prolog_wrap)).

/** <module> Keeping a model from ending its user's process

A model runs in a thread of the user's program. There halt/1 would end that
program without a word, and thread_exit/1 would leave it waiting for ever.
In all other threads they work as ever.
*/

:- thread_local forbidden/0.

%!  forbid_exits is det.
%   From now on, in this thread, the goals that never return throw instead.
forbid_exits :-
    (   forbidden -> true ; assertz(forbidden) ).

:- public check_exit/1.
check_exit(Name) :-
    (   forbidden -> throw(error(exit_in_model(Name), _)) ; true ).

:- forall(member(Exit, [halt(_), abort, thread_exit(_)]),
          ( functor(Exit, Name, _),
            wrap_predicate(system:Exit, pyneuro, Original, ( pyneuro_exits:check_exit(Name), Original ))
          )).
