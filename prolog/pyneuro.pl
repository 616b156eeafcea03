:- module(pyneuro,
          [ op(1200, xfx, <=),
            op(990, xfx, for),
            op(700, xfx, ::)
          ]).

/** <module> Differentiable logic programming

A model is a Prolog file that starts with `:- use_module(library(pyneuro)).`
The modules in pyneuro/language read such a file, and those in pyneuro/grounding
turn its rules into clauses and prove queries with them.

If such a file is consulted, as by `swipl model.pl`, that directive hands it
to the same loader, and the predicates of pyneuro/repl.pl appear in `user`.
*/

%!  ignore_user_predicates is det.
%   A module asks `user` before the libraries, where a model's own last/2 or
%   option/2 would answer. Ours must not.
:- public ignore_user_predicates/0.
ignore_user_predicates :-
    forall(( source_file_property(_, module(Module)), sub_atom(Module, 0, _, _, pyneuro) ),
           set_module(Module:base(system))).

% Our own loader works in other threads, and what it loads is never a model to take over.
consulting(Stream) :-
    thread_self(main),
    prolog_load_context(stream, Stream).

:- multifile user:term_expansion/2.
:- dynamic user:term_expansion/2.
user:term_expansion((:- Directive), []) :-
    Directive == use_module(library(pyneuro)),
    consulting(Stream),
    stream_property(Stream, file_name(File)),
    module_property(pyneuro, file(Here)),
    absolute_file_name(pyneuro/repl/consulting, Consulting, [extensions([pl]), relative_to(Here)]),
    load_files(Consulting, [if(not_loaded), imports([]), encoding(utf8)]),
    ignore_user_predicates,
    pyneuro_repl_consulting:take_over(Stream, File).

% The directive that is loading this file came before that expansion: let Prolog read it again.
unread_directive :-
    consulting(Stream),
    stream_property(Stream, reposition(true)),
    prolog_load_context(term_position, Start),
    stream_property(Stream, position(End)),
    set_stream_position(Stream, Start),
    (   read_term(Stream, Term, [syntax_errors(quiet)]), Term == (:- use_module(library(pyneuro)))
    ->  set_stream_position(Stream, Start)
    ;   set_stream_position(Stream, End)
    ).

:- initialization(ignore(unread_directive)).
