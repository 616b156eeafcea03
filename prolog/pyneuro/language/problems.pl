:- module(pyneuro_problems, [read_problem/6]).
:- use_module([library(listing), library(modules), library(occurs), library(prolog_code)]).
:- use_module(['../../pyneuro', '../errors', '../threads']).
:- use_module([facts, source]).

/** <module> Reading the files of Popper, Aleph, Progol and GILPS

Nothing that is read here is called. Ground facts become rows, as in a data file. All else becomes a note:

  - [clause, Line, Name, Arity, Text, Names]: Names are all the functors in its body
  - [mode, Line, Kind, Name, Arguments]: each argument is [Role, Type]; for a constant, [=, Cell]
  - [determination, Line, Head, Body], [load, Line, File], [read_all, Line, Stem]
  - [kept, Line, Text, Names]: a directive that the clauses may need
  - [skipped, Line, Text]
*/

%!  read_problem(+File, +Text, +Section, -Relations, -Denied, -Notes) is det.
%   Section is what the file starts with: `background`, Popper's `examples`, `positive` or `negative`. Examples
%   become labels. Denied are the ground directives, as labels of 0: Progol writes negative examples so.
read_problem(File, Text, Section, Relations, Denied, Notes) :-
    prepare_thread,
    setup_call_cleanup(
        open_text(Text, Stream),
        in_temporary_module(M, op(500, fy, M:(#)), items(Stream, File, M, Section, Items)),
        close(Stream)),
    findall(Row, member(row(Row), Items), Rows),
    findall(Row, member(denied(Row), Items), DeniedRows),
    findall(Note, member(note(Note), Items), Notes),
    relations(Rows, Relations),
    relations(DeniedRows, Denied).

items(Stream, File, M, Section0, Items) :-
    read_located(Stream, File, M, data, Term, Place),
    (   Term == end_of_file
    ->  Items = []
    ;   Place = place(Where, Names),
        ( callable(Term) -> true ; refuse(data, Where, not_a_clause(Term), Names) ),
        (   ( Term = (:- Goal) ; Term = (?- Goal) ), callable(Goal)
        ->  comma_list(Goal, Goals),
            foldl(section, Goals, Section0, Section),
            foldl(directive(M, Place), Goals, Items, Rest)
        ;   Section = Section0,
            once(entry(Section, Term, Place, Items, Rest))
        ),
        items(Stream, File, M, Section, Rest)
    ).

section(Goal, Section0, Section) :-
    ( atom(Goal), starts(Goal, Own) -> Section = Own ; Section = Section0 ).

starts(begin_bg, background).      starts(end_bg, background).
starts(begin_in_pos, positive).    starts(end_in_pos, background).
starts(begin_in_neg, negative).    starts(end_in_neg, background).

entry(positive, Term, Place) --> label(1, Term, Place).
entry(negative, Term, Place) --> label(0, Term, Place).
entry(examples, pos(Atom), Place) --> label(1, Atom, Place).
entry(examples, neg(Atom), Place) --> label(0, Atom, Place).
entry(_, Term, Place) -->
    { subsumes_term(background((_ :- [])), Term), Term = background((Fact :- [])), callable(Fact) },
    entry(background, Fact, Place).
entry(_, (Head --> Body), Place) -->
    { Place = place(Where, _), at(data, Where, dcg_translate_rule((Head --> Body), Clause)) },
    clause_note(Clause, Place).
entry(_, Term, Place) -->
    (   { Term \= (_ :- _), ground(Term) }
    ->  { fact_row(Term, Place, "", Row) },
        [ row(Row) ]
    ;   clause_note(Term, Place)
    ).

label(Label, Atom, Place) -->
    { fact_row(Label :: Atom, Place, "", Row) },
    [ row(Row) ].

clause_note(Clause, place(Where, Names)) -->
    { check_nesting(Clause, data, Where),
      ( Clause = (Head :- Body) -> true ; Head = Clause, Body = true ),
      ( callable(Head) -> functor(Head, Name, Arity) ; refuse(data, Where, not_a_clause(Clause), Names) ),
      Where = _:Line,
      portrayed(Clause, Text),
      functor_names(Body, Called)
    },
    [ note([clause, Line, Name, Arity, Text, Called]) ].

portrayed(Term, Text) :-
    with_output_to(string(Whole), portray_clause(current_output, Term, [module(pyneuro), portray(false)])),
    split_string(Whole, "", "\n", [Text]).

functor_names(Term, Names) :-
    findall(Name, ( sub_term(Part, Term), callable(Part), functor(Part, Name, _, _), atom(Name) ), All),
    sort(All, Names).

directive(M, Place, Goal, Items, Rest) :-
    Place = place(_:Line, _),
    (   \+ callable(Goal)
    ->  Items = Rest
    ;   once(known_directive(Goal, M, Place, Notes))
    ->  findall(note([Kind, Line|Fields]), member([Kind|Fields], Notes), Items, Rest)
    ;   term_text(Goal, Text),
        (   ground(Goal)
        ->  fact_row(0 :: Goal, Place, "", Row),
            Items = [denied(Row), note([skipped, Line, Text])|Rest]
        ;   Items = [note([skipped, Line, Text])|Rest]
        )
    ).

known_directive(op(Priority, Type, Names), M, place(Where, _), []) :-
    \+ ( sub_term(Part, Names), subsumes_term(_:_, Part) ),
    at(data, Where, op(Priority, Type, M:Names)).
known_directive(Goal, _, _, [[mode, Kind, Name, Arguments]]) :-
    ( Goal =.. [Kind, Template] ; Goal =.. [Kind, _, Template] ),
    memberchk(Kind, [modeh, modeb, mode]),
    callable(Template),
    Template =.. [Name|Places],
    maplist(mode_argument, Places, Arguments).
known_directive(determination(Head/_, Body/_), _, _, [[determination, Head, Body]]) :-
    atom(Head), atom(Body).
known_directive(read_all(Stem), _, _, [[read_all, Stem]]) :-
    atom(Stem).
known_directive(Goal, _, _, Notes) :-
    ( is_list(Goal), Given = Goal ; Goal =.. [Name, Given], memberchk(Name, [consult, ensure_loaded, include, use_module]) ),
    ground(Given),
    flatten([Given], Files),
    maplist(loaded, Files, Each),
    append(Each, Notes).
known_directive(use_module(library(Name), _), M, Place, Notes) :-
    known_directive(use_module(library(Name)), M, Place, Notes).
known_directive(Goal, _, _, [[kept, Text, Names]]) :-
    Goal =.. [Kind, Keys],
    memberchk(Kind, [table, dynamic]),
    portrayed((:- Goal), Text),
    functor_names(Keys, Names).
known_directive(Goal, _, _, []) :-
    functor(Goal, Name, _, _),
    ( starts(Name, _) ; memberchk(Name, [set, noset, aleph_set, aleph, discontiguous, multifile, style_check, module,
                                         set_prolog_flag, commutative, symmetric, lazy_evaluate, if, else, endif]) ).

loaded(library(aleph), []) :- !.
loaded(library(Name), [[kept, Text, []]]) :- !, portrayed((:- use_module(library(Name))), Text).
loaded(File, [[load, Text]]) :- format(string(Text), '~w', [File]).

mode_argument(Place, [Role, Type]) :-
    (   compound(Place), Place =.. [Role, Given], memberchk(Role, [+, -, #])
    ->  term_text(Given, Type)
    ;   atomic(Place)
    ->  Role = (=), to_cell(Place, Type)
    ;   Role = other, Type = ""
    ).
