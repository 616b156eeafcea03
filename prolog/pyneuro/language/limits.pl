:- module(pyneuro_limits,
          [default_limit/3, limit/4, megabytes_bytes/2, limit_loading/1, run_directive/3, check_directive/0]).
:- use_module(['../errors', '../store']).

/** <module> The sizes of a model's limits, and those that hold while it loads */

:- meta_predicate run_directive(+, +, 0).

%!  default_limit(?Name, ?Base, ?PerFact) is nondet.
default_limit(depth, 100000, 2).
default_limit(term_size, 20000, 0).
default_limit(inferences, 20000000, 500).
default_limit(groundings, 20000000, 50).
default_limit(memory, 1024, 0.001).
default_limit(circuit, 8000000, 0).
default_limit(directive, 100000000, 0).

%!  limit(+M, +Name, +Facts, -Size) is det.
%   The limit in force for data of that many facts.
limit(M, Name, Facts, Size) :-
    (   setting(M, limit(Name), Size, _)
    ->  true
    ;   default_limit(Name, Base, PerFact),
        Size is Base + integer(PerFact * Facts)
    ).

%!  limit_loading(+M) is det.
%   Bound the stacks of the thread that loads M, and the clauses that its directives assert.
%   A limit below the default is meant for the search: the model itself may need more.
limit_loading(M) :-
    default_limit(memory, Default, _),
    limit(M, memory, 0, Megabytes),
    megabytes_bytes(max(Default, Megabytes), Bytes),
    set_prolog_flag(stack_limit, Bytes),
    set_module(M:program_space(Bytes)).

%!  megabytes_bytes(+Megabytes, -Bytes) is det.
megabytes_bytes(Megabytes, Bytes) :-
    Bytes is min(Megabytes << 20, 1 << 60).

%!  run_directive(+M, +Where, :Goal) is semidet.
%   Run Goal, some of the user's own code, while M loads.
run_directive(M, Where, Goal) :-
    limit(M, directive, 0, Allowed),
    statistics(inferences, Start),
    b_setval(pyneuro_directive, directive(Where, Allowed, Start)),
    once(at(model, Where, Goal)),
    b_setval(pyneuro_directive, none).

%!  check_directive is det.
%   Signalled to a thread that loads a model: refuse its directive if that has used its inferences.
check_directive :-
    (   nb_current(pyneuro_directive, directive(Where, Allowed, Start)),
        statistics(inferences, Now),
        Now - Start > Allowed
    ->  refuse(limit, Where, endless_directive(Allowed))
    ;   true
    ).
