:- module(pyneuro_templates,
          [define_template/4, library_template/3, template_instance/5, template_use/2, template_questions/3]).
:- use_module(['../../pyneuro', '../errors', '../store']).

/** <module> Templates: rules that are written once, and used under the user's own names

    :- template(layer(h, x, in, out)).
    :- weight(w, [out, in]).
    h(X) <= w * x(X).
    :- end_template.

    :- layer(hidden, feature, 7, 16).

A use replaces each parameter, wherever it stands as an atom or a functor.
Whatever else the template defines is its own, and is named after the first
argument: here the weight is hidden_w. The files in models/ are the library.
*/

%!  define_template(+M, +Head, +Terms, +Where) is det.
%   Terms is the template's text, as Term-Names.
define_template(M, Head, Terms, Where) :-
    (   compound(Head), Head =.. [_|Parameters], maplist(atom, Parameters), is_set(Parameters)
    ->  key(Head, Key)
    ;   refuse(model, Where, bad_declaration(template(Head), "template(name(parameter, ...)), with distinct atoms"))
    ),
    forall(memo(M, template(Key), template(_, _, Earlier)), refuse(model, Where, declared_twice(Key, Earlier))),
    assertz(memo(M, template(Key), template(Head, Terms, Where))).

%!  library_template(+M, +Directive, -File) is semidet.
%   Directive names a model of the library that M has not read yet.
library_template(M, Directive, File) :-
    functor(Directive, Name, _),
    \+ memo(M, template(Name/_), _),
    \+ current_predicate(M:Name/_),
    \+ sub_atom(Name, _, _, _, /),
    module_property(pyneuro, file(Main)),
    file_name_extension(Folder, _, Main),
    atomic_list_concat([Folder, '/models/', Name, '.pl'], File),
    exists_file(File).

%!  template_use(+M, +Directive) is semidet.
template_use(M, Directive) :-
    functor(Directive, Name, _),
    \+ \+ memo(M, template(Name/_), _).

%!  template_questions(+M, +Use, -Keys) is det.
%   Keys are the user's predicates that the template's if_weighted/1 directives ask about.
template_questions(M, Use, Keys) :-
    key(Use, Template),
    findall(Key,
            ( ground(Use),
              memo(M, template(Template), template(Head, Written, _)),
              member((:- if_weighted(Parameter))-_, Written),
              given_arguments_of(Head, Use, Given),
              replaced_in_directive(Given, Parameter, Key)
            ),
            Keys).

% Given has Parameter-Argument.
given_arguments_of(Head, Use, Given) :-
    Head =.. [_|Parameters],
    Use =.. [_|Arguments],
    pairs_keys_values(Given, Parameters, Arguments).

%!  template_instance(+M, +Use, +Place, +Weighted, -Terms) is det.
%   Terms, as Term-Names, is the template that Use names, with its arguments in place.
%   Weighted lists the keys for which if_weighted/1 holds.
template_instance(M, Use, place(Where, Names), Weighted, Terms) :-
    key(Use, Name/Arity),
    (   memo(M, template(Name/Arity), template(Head, Whole, _)), ground(Use), arg(1, Use, First), callable(First)
    ->  given_arguments_of(Head, Use, Given)
    ;   findall(Text, ( memo(M, template(Name/_), template(Known, _, _)), shown(Known, [], Text) ), Texts),
        atomic_list_concat(Texts, ' or ', Joined),
        atom_string(Joined, Form),
        refuse(model, Where, bad_declaration(Use, Form), Names)
    ),
    taken_branches(Whole, Given, Weighted, Where, Written),
    aggregate_all(set(Own), ( member(Term-_, Written), defines(M, Term, Own), \+ memberchk(Own-_, Given) ), Owns),
    maplist(own_name(First), Owns, Renamed),
    append(Given, Renamed, Bindings),
    aggregate_all(set((:- activation(Key, identity))-[]), plain_predicate(Written, Owns, Key), Plain),
    append(Plain, Written, All),
    maplist(instance(Bindings, Use, Where), All, Terms).

taken_branches(Whole, Given, Weighted, Where, Taken) :-
    (   append(Before, [(:- if_weighted(Parameter))-_|Rest], Whole)
    ->  (   once(append(Inside, [(:- endif)-_|After], Rest)),
            append(Then, [(:- else)-_|Else], Inside),
            \+ memberchk((:- if_weighted(_))-_, Inside),
            ground(Parameter), Parameter = _/_
        ->  true
        ;   refuse(model, Where, bad_template_branches)
        ),
        ( replaced_in_directive(Given, Parameter, Key), memberchk(Key, Weighted) -> Branch = Then ; Branch = Else ),
        taken_branches(After, Given, Weighted, Where, Later),
        append([Before, Branch, Later], Taken)
    ;   Taken = Whole
    ).

defines(M, Term, Name) :-
    (   Term = (:- Directive)
    ->  compound(Directive),
        functor(Directive, Kind, _),
        ( Kind == weight -> true ; template_use(M, Directive) -> true ; library_template(M, Directive, _) ),
        arg(1, Directive, Defined)
    ;   ( Term = (Defined <= _) ; Term = (Defined :- _) ; Term = (Defined --> _) )
    ->  true
    ;   Defined = Term
    ),
    callable(Defined),
    functor(Defined, Name, _).

% The file's default activation is for the predicate that the user names, not for the steps towards it.
plain_predicate(Written, Owns, Name/Arity) :-
    member((Head <= _)-_, Written),
    key(Head, Name/Arity),
    memberchk(Name, Owns),
    \+ memberchk((:- activation(Name/Arity, _))-_, Written).

own_name(First, Own, Own-Name) :-
    First =.. Parts,
    append(Parts, [Own], All),
    maplist(term_to_name, All, Names),
    atomic_list_concat(Names, '_', Name).

term_to_name(Term, Name) :-
    format(atom(Name), '~w', [Term]).

instance(Bindings, Use, Where, Term0-Names, Term-Names) :-
    (   replaced(Bindings, Term0, Term) -> true ; refuse(model, Where, bad_template_argument(Use)) ).

replaced(_, Term, Term) :-
    var(Term),
    !.
replaced(Bindings, (:- Directive0), (:- Directive)) :-
    compound(Directive0),
    !,
    Directive0 =.. [Name|Arguments0],
    maplist(replaced_in_directive(Bindings), Arguments0, Arguments),
    Directive =.. [Name|Arguments].
replaced(Bindings, Term0, Term) :-
    (   compound(Term0)
    ->  compound_name_arguments(Term0, Name, Arguments0),
        maplist(replaced(Bindings), Arguments0, Arguments),
        (   memberchk(Name-Closure, Bindings)
        ->  callable(Closure),
            Closure =.. Front,
            append(Front, Arguments, All),
            Term =.. All
        ;   compound_name_arguments(Built, Name, Arguments),
            computed_size(Built, Term)
        )
    ;   memberchk(Term0-Value, Bindings) -> Term = Value
    ;   Term = Term0
    ).

% A name with arguments, such as h(1), adds them to the arity in a key.
replaced_in_directive(Bindings, Term0, Term) :-
    (   nonvar(Term0), Term0 = Name0/Arity0, atom(Name0), integer(Arity0), memberchk(Name0-Closure, Bindings)
    ->  callable(Closure),
        functor(Closure, Name, Extra),
        Arity is Arity0 + Extra,
        Term = Name/Arity
    ;   replaced(Bindings, Term0, Term)
    ).

% So that a shape can be [heads * out, in].
computed_size(Term, Size) :-
    (   Term =.. [Operator, A, B], integer(A), integer(B),
        ( memberchk(Operator, [+, -, *]) ; Operator == (//), B =\= 0 )
    ->  Size is Term
    ;   Size = Term
    ).
