:- module(pyneuro_reader, [read_model/4, read_either/5]).
:- use_module(['../errors', '../internals', '../store']).
:- use_module([declarations, limits, modules, problog, singletons, source, template_inputs, templates]).

/** <module> Reading a model file

consult/1 skips a clause with a syntax error, and cannot load one file into
two modules, so models have their own loop. Ordinary clauses are asserted as
they are read, for the sake of directives and term expansion.
*/

%!  read_model(+M, +File, +Text, -Entries) is det.
%   Entries is the file after expansion, with included files in place, as
%   Entry-place(Where, Names). An Entry is clause(Term) or directive(Goal); ran(Goal)
%   is a directive that has been carried out.
read_model(M, File, Text, Entries) :-
    limit_loading(M),
    setup_call_cleanup(
        ( swap_source_module(Old, M), open_text(Text, Stream) ),
        ( phrase(terms(Stream, file(M, File, [File]), []), Read), settled(M, Read, Entries) ),
        ( swap_source_module(_, Old), close(Stream) )).

% What templates left for the end of the file: uses that branch on a declaration, and demands on their inputs.
settled(M, Entries0, Entries) :-
    (   append(Before, [use(Use, Source)-Place|After], Entries0)
    ->  Place = place(Where, _),
        outermost_template(Source, Template),
        template_questions(M, Use, Keys),
        include(has_weights(M, Entries0, Template, Where), Keys, Weighted),
        at(model, Where, instance(Use, Source, Place, Weighted, Instance, After)),
        append(Before, Instance, Entries1),
        settled(M, Entries1, Entries)
    ;   partition(subsumes_term(demand(_, _)-_), Entries0, Demands, Entries),
        forall(member(demand(Demand, Template)-place(Where, _), Demands),
               check_demand(M, Entries, Template, Where, Demand))
    ).

outermost_template(file(_, _, Open), Name) :-
    reverse(Open, Inward),
    memberchk(template(Name/_), Inward).

% Branches has an entry for each open :- if: taking, waiting or done.
terms(Stream, Source, Branches0) -->
    { Source = file(M, File, _),
      read_either(Stream, File, M, Term, Place),
      Place = place(Where, _)
    },
    (   { Term == end_of_file }
    ->  { Branches0 = [_-Opened|_] -> refuse(model, Opened, unmatched(if)) ; true }
    ;   { subsumes_term((:- _), Term),
          Term = (:- Goal),
          nonvar(Goal),
          branch(Goal, M, Where, Branches0, Branches)
        }
    ->  terms(Stream, Source, Branches)
    ;   { Branches0 = [State-_|_], State \== taking }
    ->  terms(Stream, Source, Branches0)
    ;   { subsumes_term((:- template(_)), Term) }
    ->  { Term = (:- template(Head)),
          template_terms(Stream, Source, Where, Written),
          at(model, Where, define_template(M, Head, Written, Where))
        },
        terms(Stream, Source, Branches0)
    ;   { at(model, Where, expanded(Term, M, Where, Terms)),
          note_singletons(M, Term, Place)
        },
        placed_entries(Terms, Source, Place),
        terms(Stream, Source, Branches0)
    ).

%!  read_either(+Stream, +File, +M, -Term, -Place) is det.
%   The next term, as Prolog reads it or else as ProbLog does.
read_either(Stream, File, M, Term, Place) :-
    stream_property(Stream, position(Start)),
    catch(read_located(Stream, File, M, model, Term, Place),
          error(pyneuro(model, _, syntax(_)), _),
          ( set_stream_position(Stream, Start),
            with_problog_operators(M, read_located(Stream, File, M, model, Written, Place)),
            in_our_spelling(Written, Term)
          )).

placed_entries(Terms, Source, Place, Entries, Rest) :-
    Place = place(Where, _),
    at(model, Where, foldl(entry(Source, Place), Terms, Entries, Rest)).

template_terms(Stream, Source, Opened, Terms) :-
    Source = file(M, File, _),
    read_located(Stream, File, M, model, Term, place(Where, Names)),
    check_nesting(Term, model, Where),
    (   Term == (:- end_template) -> Terms = []
    ;   ( Term == end_of_file ; subsumes_term((:- template(_)), Term) ) -> refuse(model, Opened, open_template)
    ;   \+ callable(Term) -> refuse(model, Where, not_a_clause(Term), Names)
    ;   note_singletons(M, Term, place(Where, Names)),
        Terms = [Term-Names|Rest],
        template_terms(Stream, Source, Opened, Rest)
    ).

branch(if(Goal), M, Where, Outer, [State-Where|Outer]) :-
    (   Outer = [Around-_|_], Around \== taking
    ->  State = done
    ;   next_state(waiting, M, Goal, Where, State)
    ).
branch(elif(Goal), M, Where, Branches, [State-Where|Outer]) :-
    open_branch(Branches, elif, Where, Before, Outer),
    next_state(Before, M, Goal, Where, State).
branch(else, M, Where, Branches0, Branches) :-
    branch(elif(true), M, Where, Branches0, Branches).
branch(endif, _, Where, Branches, Outer) :-
    open_branch(Branches, endif, Where, _, Outer).

open_branch([], Directive, Where, _, _) :-
    refuse(model, Where, unmatched(Directive)).
open_branch([State-_|Outer], _, _, State, Outer).

next_state(Before, M, Goal, Where, State) :-
    (   Before \== waiting -> State = done
    ;   run_directive(M, Where, M:Goal) -> State = taking
    ;   State = waiting
    ).

expanded(Term, M, Where, Terms) :-
    check_nesting(Term, model, Where),
    (   var(Term)
    ->  refuse(model, Where, not_a_clause(Term))
    ;   Term = (:- Goal), nonvar(Goal), kept_for_later(Goal)
    ->  refuse_dots(Goal, Where),
        Terms = [Term]
    ;   ( Term = <=(_, _) -> refuse_dots(Term, Where) ; true ),
        run_directive(M, Where, expand_term(Term, Expanded)),
        ( Expanded == Term -> true ; check_nesting(Expanded, model, Where) ),
        ( is_list(Expanded) -> Terms = Expanded ; Terms = [Expanded] )
    ).

refuse_dots(Term, Where) :-
    forall(( sub_term(Part, Term), compound(Part), compound_name_arity(Part, '.', 2) ),
           refuse(model, Where, dotted_name)).

kept_for_later(Goal) :-
    ( memberchk(Goal, [table(_), initialization(_), example(_)]) -> true ; declaration(Goal) ).

entry(_, place(Where, Names), Term) -->
    { \+ callable(Term) },
    !,
    { refuse(model, Where, not_a_clause(Term), Names) }.
entry(Source, Place, Term) -->
    { Term = (:- Goal) ; Term = (?- Goal) },
    !,
    directive(Goal, Source, Place).
entry(file(M, _, _), Place, Term) -->
    { (   member(Own, [<=(_, _), ::(_, _), (::(_, _) :- _), for(::(_, _), _), (for(::(_, _), _) :- _)]),
          subsumes_term(Own, Term)
      ->  true
      ;   % A name such as atom/1 may yet be declared; the loader tries again if it is not.
          catch(add_clause(M, Term), error(_, _), true)
      )
    },
    [ clause(Term)-Place ].

% A clause for another module, such as a hook, calls into M, and so must go when M does.
add_clause(M, Term) :-
    (   member(Outside, [_:_, (_:_ :- _), (_:_ => _), (_:_, _ => _)]),
        subsumes_term(Outside, Term)
    ->  assertz(M:Term, Reference),
        assertz(memo(M, outside_clause, Reference))
    ;   assertz(M:Term)
    ).

directive(Goal, _, place(Where, _)) -->
    { var(Goal) },
    !,
    { refuse(model, Where, not_a_clause(Goal)) }.
directive((First, Second), Source, Place) -->
    { kept_for_later(First) ; kept_for_later(Second) },
    !,
    directive(First, Source, Place),
    directive(Second, Source, Place).
directive(Goal, file(M, _, _), Place) -->
    { kept_for_later(Goal) },
    !,
    % A limit holds for the directives below it.
    { Goal = limit(_, _) -> declare(M, Goal, Place), limit_loading(M) ; true },
    [ directive(Goal)-Place ].
directive(op(Priority, Type, Names), file(M, _, _), place(Where, _)) -->
    !,
    { at(model, Where, op(Priority, Type, M:Names)) },
    [ ran(op(Priority, Type, Names))-place(Where, []) ].
directive(unknown(Action), file(M, _, _), Place) -->
    { memberchk(Action, [fail, error]) },
    !,
    { set_prolog_flag(M:unknown, Action) },
    [ ran(unknown(Action))-Place ].
directive(Goal, _, _) -->
    { passed_over(Goal) },
    !.
directive(Goal, Source, Place) -->
    { Goal =.. [Loader, Spec|Imports],
      memberchk(Loader, [include, consult, ensure_loaded, use_module])
    },
    !,
    (   { is_list(Spec) }
    ->  { findall((:- One), ( member(Each, Spec), One =.. [Loader, Each|Imports] ), Loads) },
        foldl(entry(Source, Place), Loads)
    ;   load(Loader, Spec, Imports, Source, Place)
    ).
directive([Spec|Specs], Source, Place) -->
    !,
    directive(consult([Spec|Specs]), Source, Place).
directive(Goal, Source, Place) -->
    { Source = file(M, _, Open), library_template(M, Goal, File) },
    !,
    included(file(M, File, Open)),
    directive(Goal, Source, Place).
directive(Goal, file(M, File, Open), Place) -->
    { template_use(M, Goal) },
    !,
    { Place = place(Where, _),
      key(Goal, Key),
      ( memberchk(template(Key), Open) -> refuse(model, Where, includes_itself(Key)) ; true ),
      Inside = file(M, File, [template(Key)|Open])
    },
    (   { template_questions(M, Goal, []) }
    ->  instance(Goal, Inside, Place, [])
    ;   [ use(Goal, Inside)-Place ]
    ).
directive(Goal, Source, Place) -->
    { input_demand(Goal), outermost_template(Source, Template) },
    !,
    [ demand(Goal, Template)-Place ].
directive(Goal, file(M, _, _), place(Where, Names)) -->
    { run_directive(M, Where, M:Goal) -> true ; refuse(model, Where, directive_failed(Goal), Names) },
    [ ran(Goal)-place(Where, Names) ].

% What a template makes is placed at the line that uses it.
instance(Use, Source, Place, Weighted) -->
    { Source = file(M, _, _), Place = place(Where, _), template_instance(M, Use, Place, Weighted, Terms) },
    foldl(instance_entries(Source, Where), Terms).

instance_entries(Source, Where, Term-Names) -->
    { Source = file(M, _, _), expanded(Term, M, Where, Terms) },
    foldl(entry(Source, place(Where, Names)), Terms).

passed_over(use_module(library(pyneuro))).
passed_over(module(_, _)).
passed_over(discontiguous(_)).
passed_over(encoding(utf8)).
passed_over(initialization(_, main)).

% A file that is not a module is read in place, so that each model has its own copy.
load(Loader, Spec, Imports, file(M, From, Open), place(Where, _)) -->
    { file_directory_name(From, Folder),
      (   ground(Spec), lacking_library(Spec)
      ->  refuse(model, Where, lacking(Spec, "write what you need of it as clauses"))
      ;   at(model, Where,
             absolute_file_name(Spec, File, [ file_type(prolog), access(read), relative_to(Folder),
                                              file_errors(fail) ]))
      ->  true
      ;   refuse(model, Where, no_file(Spec))
      )
    },
    (   { Loader == use_module ; Loader \== include, Spec = library(_) }
    ->  { Load =.. [use_module, M:File|Imports],
          run_directive(M, Where, ( reload_edited(File), Load )),
          Ran =.. [use_module, Spec|Imports]
        },
        [ ran(Ran)-place(Where, []) ]
    ;   { member(Reading, Open), atom(Reading), same_file(Reading, File) }
    ->  { refuse(model, Where, includes_itself(Spec)) }
    ;   included(file(M, File, [File|Open]))
    ).

% A style_check/1 holds to the end of its file.
included(Source, Entries, Rest) :-
    Source = file(_, File, _),
    file_text(File, Text),
    ( style_check(?(singleton)) -> Style = +singleton ; Style = -singleton ),
    setup_call_cleanup(open_text(Text, Stream),
                       terms(Stream, Source, [], Entries, Rest),
                       ( close(Stream), style_check(Style) )).
