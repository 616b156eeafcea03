:- module(pyneuro_modules, [reload_edited/1, context_digest/3, own_module_term/2, plain_term/2, erase_callers/1]).
:- use_module(['../errors', '../internals']).

/** <module> The other modules that a model uses or adds to

They belong to the process, and outlive the model. The user's *own* are those
that are not part of SWI-Prolog or of pyneuro.
*/

% Prolog reports a syntax error and skips the clause, which would leave the model silently wrong.
:- dynamic skipped/4.       % File, when it was last changed, Line, What
:- multifile user:message_hook/3.
user:message_hook(error(syntax_error(What), file(File, Line, _, _)), error, _) :-
    catch(time_file(File, Modified), error(_, _), fail),
    assertz(skipped(File, Modified, Line, What)),
    fail.

require_whole(File) :-
    time_file(File, Modified),
    ( skipped(File, Modified, Line, What) -> refuse(model, File:Line, syntax(What)) ; true ).

%!  reload_edited(+File) is det.
%   Of File and the own modules that it uses, load again those that have changed. use_module/1 would not.
reload_edited(File) :-
    own_files([File], [], Files),
    forall(( member(Own, Files), edited(Own) ),
           ( home(Own, Module), load_files(Module:Own, [if(true), imports([]), register(false)]) )).

% A module may load a file that is none.
home(File, Module) :-
    once(( source_file_property(File, module(Module)) ; source_file_property(File, load_context(Module, _, _)) )).

edited(File) :-
    part(File, Part, Loaded),
    exists_file(Part),
    time_file(Part, Modified),
    Modified =\= Loaded,
    !.

part(File, File, Loaded) :-
    source_file_property(File, modified(Loaded)).
part(File, Part, Loaded) :-
    source_file_property(File, includes(Included, Time)),
    ( Part = Included, Loaded = Time ; part(Included, Part, Loaded), Part \== Included ).

%!  context_digest(+M, +Directives, -Context) is det.
%   A digest of Directives, and of the terms in the own modules that M uses by any route.
%   One of those that had a syntax error is refused.
context_digest(M, Directives, Context) :-
    aggregate_all(set(Digest), ( own_file_terms(M, Terms), digest(Terms, Digest) ), Digests),
    digest([Digests|Directives], Context).

%!  own_module_term(+M, -Term) is nondet.
%   Term is written in one of the own modules that M uses by any route.
own_module_term(M, Term) :-
    own_file_terms(M, Terms),
    member(Term, Terms).

own_file_terms(M, Terms) :-
    loaded_into(M, Used),
    own_files(Used, [], Files),
    member(File, Files),
    home(File, Module),
    part(File, Part, _),
    exists_file(Part),
    require_whole(Part),
    setup_call_cleanup(open(Part, read, Stream), findall(Term, term_in(Stream, Module, Term), Terms), close(Stream)).

digest(Terms, Digest) :-
    maplist(plain_term, Terms, Plain),
    variant_sha1(Plain, Digest).

%!  plain_term(+Term, -Plain) is det.
%   Plain is Term with a sorted list of pairs for each dict.
plain_term(Term, Plain) :-
    mapsubterms(sorted_dict, Term, Plain).

% A dict keeps its keys in the order of their addresses, which differs between processes.
sorted_dict(Dict, Tag-Plain) :-
    is_dict(Dict),
    dict_pairs(Dict, Tag, Pairs),
    mapsubterms(sorted_dict, Pairs, Plain).

% What loaded well may not read again here, as under :- if or a flag that the file set.
term_in(Stream, Module, Term) :-
    repeat,
    read_term(Stream, Read, [module(Module), syntax_errors(quiet)]),
    ( Read == end_of_file -> !, fail ; Term = Read ).

loaded_into(Module, Files) :-
    findall(File, source_file_property(File, load_context(Module, _, _)), Files).

own_files([], Files, Files).
own_files([File|Rest], Seen, Files) :-
    (   \+ memberchk(File, Seen), own(File)
    ->  ( source_file_property(File, module(Module)) -> loaded_into(Module, Used) ; Used = [] ),
        append(Used, Rest, Next),
        own_files(Next, [File|Seen], Files)
    ;   own_files(Rest, Seen, Files)
    ).

own(File) :-
    source_file(File),
    current_prolog_flag(home, Home),
    module_property(pyneuro, file(Main)),
    file_name_extension(Ours, _, Main),
    File \== Main,
    \+ ( member(Folder, [Home, Ours]), atom_concat(Folder, /, Prefix), sub_atom(File, 0, _, _, Prefix) ).

%!  erase_callers(+M) is det.
%   Erase the clauses of other modules whose bodies run in M. Once M is destroyed, calling one would crash.
erase_callers(M) :-
    forall(( module_property(Other, class(Class)),
             Class \== temporary,
             dynamic_predicate(Other, Head),
             \+ predicate_property(Other:Head, number_of_rules(0)),
             nth_clause(Other:Head, _, Clause),
             clause_property(Clause, module(M))
           ),
           ignore(erase(Clause))).
