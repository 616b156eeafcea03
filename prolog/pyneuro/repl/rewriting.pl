:- module(pyneuro_repl_rewriting, [add_rule/1, remove_rule/1]).
:- use_module(['../errors', '../language/reader']).
:- use_module([python, scope]).

/** <module> Adding and removing rules at the prompt

They edit the model's text, which is then loaded again. Its file stays as it is.
*/

%!  add_rule(+Rules) is det.
%   Rules is a clause of any kind, a directive, or a list of them.
add_rule(Rules) :-
    clauses(Rules, Clauses),
    model_module(M),
    with_output_to(string(Added), forall(member(Clause, Clauses), write_clause(M, Clause))),
    ask(model_text, Text),
    atomic_list_concat([Text, '\n', Added], Edited),
    changing_model(ask(edit_model(Edited), _)).

write_clause(M, Clause) :-
    copy_term_nat(Clause, Copy),
    term_variables(Copy, Variables),
    foldl(variable_name(Copy), Variables, Names, 0, _),
    write_term(Copy, [ quoted(true), variable_names(Names), module(M), spacing(next_argument),
                       fullstop(true), nl(true) ]).

variable_name(Clause, Variable, Name=Variable, Count, Next) :-
    (   occurrences_of_var(Variable, Clause, 1)
    ->  Name = '_', Next = Count
    ;   format(atom(Name), '~W', ['$VAR'(Count), [numbervars(true)]]), Next is Count + 1
    ).

%!  remove_rule(+Rules) is det.
%   Remove each clause of the model's text that unifies with one of Rules. It is an error if one matches none.
remove_rule(Rules) :-
    clauses(Rules, Patterns),
    model_module(M),
    ask(model_text, Text),
    setup_call_cleanup(open_string(Text, Stream), spans(Stream, M, Spans), close(Stream)),
    forall(( member(Pattern, Patterns), \+ memberchk(span(Pattern, _, _), Spans) ),
           (   shown(Pattern, [], Shown),
               refuse_goal('the model\'s own text has no clause ~w', [Shown])
           )),
    foldl(blanked(Patterns), Spans, Text, Edited),
    changing_model(ask(edit_model(Edited), _)).

spans(Stream, M, Spans) :-
    character_count(Stream, From),
    read_either(Stream, model, M, Term, _),
    character_count(Stream, To),
    ( Term == end_of_file -> Spans = [] ; Spans = [span(Term, From, To)|Rest], spans(Stream, M, Rest) ).

% The other clauses keep their lines.
blanked(Patterns, span(Term, From, To), Text0, Text) :-
    (   \+ \+ memberchk(Term, Patterns)
    ->  Length is To - From,
        sub_string(Text0, 0, From, _, Before),
        sub_string(Text0, From, Length, Left, Clause),
        sub_string(Text0, To, Left, 0, After),
        string_codes(Clause, Codes),
        maplist(blank, Codes, Blanks),
        format(string(Text), '~w~s~w', [Before, Blanks, After])
    ;   Text = Text0
    ).

blank(Code, Blank) :-
    ( Code == 0'\n -> Blank = Code ; Blank = 0'\s ).

clauses(Rules, Clauses) :-
    expect(acyclic, Rules),
    ( is_list(Rules) -> Clauses = Rules ; Clauses = [Rules] ),
    maplist(expect(callable), Clauses).
