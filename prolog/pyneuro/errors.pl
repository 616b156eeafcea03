:- module(pyneuro_errors,
          [ refuse/3, refuse/4, at/3, guarded/2, term_text/2, name_options/2, name_variable/1, shown/3, where_text/2 ]).
:- use_module(messages).

/** <module> Throwing errors, and handing them to Python

A refusal is error(pyneuro(Kind, Where, Cause), _). Kind picks the Python
exception: model, data, grounding or limit. messages.pl words each Cause.
*/

:- meta_predicate at(+, +, 0), guarded(0, -).

%!  refuse(+Kind, +Where, +Cause) is det.
%!  refuse(+Kind, +Where, +Cause, +Names) is det.
%   Names lets the message use the user's own variable names.
refuse(Kind, Where, Cause) :-
    refuse(Kind, Where, Cause, []).

refuse(Kind, Where, Cause0, Names) :-
    named(Cause0, Names, Named),
    shortened(16, Named, Cause),
    throw(error(pyneuro(Kind, Where, Cause), _)).

% A term in a message may be cyclic, or too deep for Prolog's writer.
shortened(Depth, Term, Short) :-
    (   \+ compound(Term)
    ->  Short = Term
    ;   succ(Less, Depth)
    ->  compound_name_arguments(Term, Name, Arguments),
        maplist(shortened(Less), Arguments, Shorts),
        compound_name_arguments(Short, Name, Shorts)
    ;   Short = '...'
    ).

named(Term, Names, Named) :-
    copy_term_nat(Term-Names, Named-Copied),
    maplist(name_variable, Copied),
    term_variables(Named, Anonymous),
    maplist(=('$VAR'('_')), Anonymous).

%!  name_variable(+Binding) is det.
%   Binding is Name=Variable. If Variable is still free, it then prints as Name.
name_variable(Name=Variable) :-
    ignore(Variable = '$VAR'(Name)).

%!  at(+Kind, +Where, :Goal) is nondet.
%   As Goal, but what it throws is given a place in the user's file.
at(Kind, Where, Goal) :-
    catch(Goal, Error, locate(Error, Kind, Where)).

:- public locate/3.
locate(Error, _, _) :-
    (   subsumes_term(error(pyneuro(_, _, _), _), Error)
    ;   memberchk(Error, [pyneuro_cancelled, '$aborted', unwind(_), inference_limit_exceeded])
    ),
    !,
    throw(Error).
locate(error(resource_error(Resource), _), _, Where) :-
    !,
    refuse(limit, Where, out_of(Resource)).
locate(Error, Kind, Where) :-
    shortened(16, Error, Short),
    throw(error(pyneuro(Kind, Where, prolog(Short)), _)).

%!  guarded(:Goal, -Error) is det.
%   Error is [] if Goal succeeds, else [Kind, Text]. Janus cannot return
%   an unbound variable, so Goal's variables are then bound as well.
guarded(Goal, Error) :-
    (   catch(at(internal, nowhere, Goal), Thrown, true)
    ->  true
    ;   Thrown = error(pyneuro(internal, nowhere, failed), _)
    ),
    (   var(Thrown)
    ->  Error = []
    ;   term_variables(Goal, Unbound),
        maplist(=([]), Unbound),
        (   Thrown = error(pyneuro(Kind, _, _), _)
        ->  message_text(Thrown, Text)
        ;   Kind = cancelled,
            Text = ""
        ),
        Error = [Kind, Text]
    ).

%!  name_options(+More, -Options) is det.
%   For writing the names of atoms and weights, which must not change where the prompt gives `user` our operators.
name_options(More, [quoted(true), module('names in pyneuro')|More]).

:- op(0, xfx, 'names in pyneuro':[<=, for]).

%!  term_text(+Term, -Text) is det.
%   Term as writeq/1 prints it, with _ for a variable that occurs once.
term_text(Term, Text) :-
    name_options([], Options),
    (   ground(Term)
    ->  format(string(Text), '~W', [Term, Options])
    ;   copy_term_nat(Term, Copy),
        numbervars(Copy, 0, _, [singletons(true)]),
        format(string(Text), '~W', [Copy, [numbervars(true)|Options]])
    ).

%!  shown(+Term, +Names, -Text) is det.
%   Term as its author would write it.
shown(Term, Names, Text) :-
    named(Term, Names, Named),
    format(string(Text), '~W',
           [ Named,
             [ quoted(true), numbervars(true), spacing(next_argument), module(pyneuro) ]
           ]).

%!  where_text(+Where, -Text) is det.
where_text(File:Line, Text) :-
    format(string(Text), '~w:~d', [File, Line]).
