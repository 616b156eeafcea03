:- module(pyneuro_source,
          [ open_text/2, file_text/2, read_located/6, read_goal/3, check_nesting/3, check_nesting/4,
            finite/1 ]).
:- use_module(['../errors', '../garbage']).

/** <module> Reading terms with their places */

max_nesting(20000).

%!  open_text(+Text, -Stream) is det.
%   Text is a whole file's, which Python hands over as one atom.
open_text(Text, Stream) :-
    atom_length(Text, Length),
    note_garbage(Length),
    open_string(Text, Stream).

%!  file_text(+File, -Text) is det.
%   File as Python reads a model: strictly UTF-8, without its mark, and with any kind of line end.
file_text(File, Text) :-
    setup_call_cleanup(open(File, read, Stream, [encoding(octet), bom(false)]),
                       with_output_to(string(Whole), copy_lines(Stream, File:1)),
                       close(Stream)),
    (   string_concat("\uFEFF", Text, Whole) -> true ; Text = Whole ).

copy_lines(Stream, File:Number) :-
    read_line_to_codes(Stream, Bytes),
    (   Bytes == end_of_file
    ->  true
    ;   string_bytes(Line, Bytes, utf8),
        string_bytes(Line, Again, utf8),
        ( Again == Bytes -> true ; refuse(model, File:Number, not_utf8) ),
        atomic_list_concat(Parts, '\r', Line),
        maplist(writeln, Parts),
        Next is Number + 1,
        copy_lines(Stream, File:Next)
    ).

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
