:- module(pyneuro_source,
          [ open_text/2, read_located/6, read_goal/3, check_nesting/3, check_nesting/4, finite/1 ]).
:- use_module(errors).

/** <module> Reading terms with their places */

max_nesting(20000).

%!  open_text(+Text, -Stream) is det.
%   A file's text arrives as one atom. Prolog collects atoms by their count and not by
%   their size, so the texts of earlier files would pile up.
open_text(Text, Stream) :-
    atom_length(Text, Length),
    flag(pyneuro_text, Earlier, Earlier + Length),
    (   Earlier > 4_000_000 -> flag(pyneuro_text, _, Length), garbage_collect_atoms ; true ),
    open_string(Text, Stream).

%!  read_located(+Stream, +File, +Module, +Kind, -Term, -Place) is det.
%   Place is place(File:Line, Names). A syntax error is a refusal of Kind.
read_located(Stream, File, Module, Kind, Term, place(File:Line, Names)) :-
    catch(read_term(Stream, Term, [module(Module), term_position(Position), variable_names(Names)]),
          error(Error, Context),
          unreadable(Error, Context, Stream, File, Kind)),
    stream_position_data(line_count, Position, Line).

unreadable(Error, Context, Stream, File, Kind) :-
    (   nonvar(Context),
        ( Context = stream(_, Line, _, _) ; Context = file(_, Line, _, _) ),
        Line > 0
    ->  true
    ;   line_count(Stream, Line)
    ),
    (   Error = syntax_error(What)
    ->  refuse(Kind, File:Line, syntax(What))
    ;   at(Kind, File:Line, throw(error(Error, Context)))
    ).

%!  read_goal(+Module, +Text, -Goal) is det.
%   Text holds exactly one term, with or without its full stop.
read_goal(Module, Text, Goal) :-
    split_string(Text, "", " \t\r\n", [Trimmed]),
    (   string_concat(Bare, ".", Trimmed) -> true ; Bare = Trimmed ),
    string_concat(Bare, "\n.", Whole),
    setup_call_cleanup(
        open_string(Whole, Stream),
        catch(( read_term(Stream, Goal, [module(Module)]),
                read_term(Stream, Next, [module(Module)])
              ),
              error(syntax_error(What), _),
              refuse(grounding, nowhere, unreadable_query(Trimmed, syntax(What)))),
        close(Stream)),
    (   Next == end_of_file
    ->  check_nesting(Goal, grounding, nowhere)
    ;   refuse(grounding, nowhere, bad_query(Trimmed))
    ).

%!  check_nesting(+Term, +Kind, +Where) is det.
%   Prolog's writer recurses in C, so depth is bounded. A list's length is not depth.
check_nesting(Term, Kind, Where) :-
    max_nesting(Limit),
    check_nesting(Term, Limit, Kind, Where).

%!  check_nesting(+Term, +Limit, +Kind, +Where) is det.
check_nesting(Term, Limit, Kind, Where) :-
    (   cyclic_term(Term)
    ->  refuse(Kind, Where, cyclic)
    ;   within(Term, Limit)
    ->  true
    ;   refuse(Kind, Where, too_nested(Limit))
    ).

%!  finite(@Term) is semidet.
%   Term is a number that a float can hold.
finite(Term) :-
    (   float(Term)
    ->  abs(Term) < inf
    ;   rational(Term),
        catch(_ is float(Term), error(_, _), fail)
    ).

within(Term, Limit) :-
    (   \+ compound(Term)
    ->  true
    ;   Limit > 0,
        Deeper is Limit - 1,
        (   Term = [Head|Tail]
        ->  within(Head, Deeper),
            within(Tail, Limit)
        ;   forall(arg(_, Term, Argument), within(Argument, Deeper))
        )
    ).
