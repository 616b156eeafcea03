:- module(pyneuro_threads, [prepare_thread/0]).
:- use_module(library(prolog_wrap)).

/** <module> The threads in which files are read and queries are proved

They belong to the user's program. There halt/1 would end that program
without a word, and thread_exit/1 would leave it waiting for ever. In all
other threads they work as ever.
*/

:- thread_local prepared/0.

%!  prepare_thread is det.
%   From now on, in this thread, the goals that never return throw instead.
%   The main thread is left its halt/1: that is how a program ends.
prepare_thread :-
    (   ( prepared ; thread_self(main) ) -> true ; assertz(prepared) ),
    % A thread that Python attaches starts with no room for large integers.
    (   current_prolog_flag(max_integer_size, 0) -> set_prolog_flag(max_integer_size, infinite) ; true ).

:- public check_exit/1.
check_exit(Name) :-
    (   prepared -> throw(error(exit_in_model(Name), _)) ; true ).

:- forall(member(Exit, [halt(_), abort, thread_exit(_)]),
          ( functor(Exit, Name, _),
            wrap_predicate(system:Exit, pyneuro, Original, ( pyneuro_threads:check_exit(Name), Original ))
          )).
