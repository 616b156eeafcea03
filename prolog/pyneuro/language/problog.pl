:- module(pyneuro_problog,
          [ with_problog_operators/2, in_our_spelling/2, with_problog_meanings/3, is_problog_program/1,
            lacking/3, lacking_library/1, library_entries/3 ]).
:- use_module(['../../pyneuro', '../store']).

/** <module> What ProbLog spells otherwise, what its library has, and what we lack of it */

:- meta_predicate with_problog_operators(+, 0).

%!  with_problog_operators(+M, :Goal) is semidet.
%   They hold only while Goal reads a term that Prolog could not, so that no other term changes its meaning.
with_problog_operators(M, Goal) :-
    Operators = [ op(1200, xfx, <-), op(900, fy, not), op(700, xfx, '::\\+'), op(1200, xfx, ':-\\+'),
                  op(700, xfx, =-), op(700, fx, '?::'), op(700, xfx, ~) ],
    maplist(present_operator(M), Operators, Before),
    setup_call_cleanup(maplist(set_operator(M), Operators), once(Goal), maplist(set_operator(M), Before)).

present_operator(M, op(_, Type, Name), op(Priority, Type, Name)) :-
    ( current_op(Priority, Type, M:Name) -> true ; Priority = 0 ).

set_operator(M, op(Priority, Type, Name)) :-
    op(Priority, Type, M:Name).

%!  in_our_spelling(+Term0, -Term) is det.
%   Term0 was read with those operators.
in_our_spelling(Term0, Term) :-
    mapsubterms(respelt, Term0, Term).

respelt(Term0, Term) :-
    compound(Term0),
    compound_name_arguments(Term0, Name, Arguments0),
    memberchk(Name, [<-, '::\\+', ':-\\+', =-, '?::']),
    maplist(in_our_spelling, Arguments0, Arguments),
    spelling(Name, Arguments, Term).

spelling(<-, [Head, Body], (Head :- Body)).
spelling('::\\+', [Chance, Atom], Chance :: (\+ Atom)).
spelling(':-\\+', [Head, Body0], (Head :- Body)) :-
    first_negated(Body0, Body).
spelling(=-, [Left, Right], Left = Negative) :-
    ( number(Right) -> Negative is -Right ; Negative = -(Right) ).
spelling('?::', [Atom], (?) :: Atom).

first_negated(Body0, Body) :-
    (   compound(Body0), Body0 =.. [Name, First0, Rest], memberchk(Name, [',', ;, ->])
    ->  first_negated(First0, First),
        Body =.. [Name, First, Rest]
    ;   Body = (\+ Body0)
    ).

%!  is_problog_program(+M) is semidet.
%   It has a query/1 clause and no neural rule. That is known once with_problog_meanings/3 has run.
is_problog_program(M) :-
    memo(M, dialect, problog).

%!  with_problog_meanings(+M, +Entries0, -Entries) is det.
%   In a ProbLog program, the few goals that SWI-Prolog would answer otherwise are rewritten.
with_problog_meanings(M, Entries0, Entries) :-
    (   \+ neural(M, _),
        ( memberchk(clause(query(_))-_, Entries0) ; memberchk(clause(query(_) :- _)-_, Entries0) )
    ->  assertz(memo(M, dialect, problog)),
        forall(( free_name(Key), key(Head, Key), defines(Entries0, Head) ), redefine_system_predicate(M:Head)),
        maplist(entry_meaning(M), Entries0, Entries)
    ;   Entries = Entries0
    ).

% ProbLog has no such built-in, so a program may use the name.
free_name(Key) :-
    member(Key, [close/1, close/2, open/3, open/4, read/1, read/2, repeat/0, throw/1, catch/3]).

defines(Entries, Head) :-
    member(Clause, [Head, (Head :- _), _ :: Head, (_ :: Head :- _)]),
    \+ \+ memberchk(clause(Clause)-_, Entries),
    !.

entry_meaning(M, Entry0-Place, Entry-Place) :-
    (   Entry0 = clause(Head :- Body0),
        mapsubterms(goal_meaning, Body0, Body),
        Body \== Body0
    ->  Entry = clause(Head :- Body),
        key(Head, Key),
        key(Any, Key),
        catch(retractall(M:Any), error(permission_error(_, _, _), _), true)  % the loader asserts them anew
    ;   Entry = Entry0
    ).

goal_meaning(Goal0, Goal) :-
    compound(Goal0),
    compound_name_arguments(Goal0, Name, Arguments0),
    (   memberchk(Name, [is, <, >, =<, >=, =:=, =\=])
    ->  maplist(mapsubterms(function_meaning), Arguments0, Arguments),
        compound_name_arguments(Goal, Name, Arguments)
    ;   Goal0 = is_list(List)
    ->  Goal = ( nonvar(List), error:is_of_type(list_or_partial_list, List) )
    ;   memberchk(Name, [\+, not]),
        Arguments0 = [_, _|_],
        comma_list(Conjunction, Arguments0),
        mapsubterms(goal_meaning, \+ Conjunction, Goal)
    ).

% Python's divisions.
function_meaning(Term, Meaning) :-
    compound(Term),
    compound_name_arguments(Term, Name, [Left0, Right0]),
    memberchk(Name-Meaning, [(/)-(Left / float(Right)), (//)-(Left div Right)]),
    maplist(mapsubterms(function_meaning), [Left0, Right0], [Left, Right]).

%!  lacking(+Role, +Key, -Advice) is semidet.
%   ProbLog has Key as a `goal`, a `head` or a `probability`, and we do not.
lacking(goal, subquery/_, "ask prob(Goal, Evidence) in a <= rule").
lacking(goal, Name/_, "it collects the answers of an uncertain goal") :-
    memberchk(Name, [all, all_or_none, groupby]).
lacking(goal, sample_uniform1/3, "use select_uniform/4, from library(lists)").
lacking(goal, cut/_, "say with \\+ that the earlier clauses do not apply").
lacking(goal, Name/_, "use call/1") :-
    memberchk(Name, [call_nc, try_call]).
lacking(goal, Name/_, "use format/2") :-
    memberchk(Name, [writenl, debugprint]).
lacking(goal, Name/_, "it belongs to ProbLog's own engine") :-
    memberchk(Name, [ possible, nocache, cmd_args, create_scope, find_scope, call_in_scope, subquery_in_scope,
                      load_external, call_external ]).
lacking(head, (~)/2, "no continuous distribution is offered").
lacking(probability, (?)/0, "decisions are not offered").
lacking(probability, t/_, "declare weight(w, []), and write sigmoid(w) :: Atom").
lacking(probability, nn/_, "write Vector :: Atom for Goal, with a <= rule that gives the vector").
lacking(probability, Name/_, "no continuous distribution is offered") :-
    memberchk(Name, [normal, uniform, poisson, exponential, beta, gamma]).

%!  lacking_library(+Spec) is semidet.
lacking_library(library(Name)) :-
    memberchk(Name, [cut, db, assert, collect, scope, string, control, nlp4plp, aproblog]).
lacking_library(File) :-
    atom(File),
    file_name_extension(_, py, File).

%!  library_entries(+M, +Entries, -More) is det.
%   More has the random selections of ProbLog's library(lists), if the model loads that and calls one.
library_entries(M, Entries, More) :-
    (   memberchk(ran(use_module(library(lists)))-place(Where, _), Entries),
        member(clause(_ :- Body)-_, Entries),
        sub_term(Call, Body),
        compound(Call),
        selection(Call),
        \+ ( selection(Own), current_predicate(_, M:Own) )
    ->  findall(clause(Clause)-place(Where, []), selection_clause(Clause), More)
    ;   More = []
    ).

selection(select_uniform(_, _, _, _)).
selection(select_weighted(_, _, _, _)).
selection(select_weighted(_, _, _, _, _)).

selection_clause(( select_uniform(Id, Values, Value, Rest) :-
                       findall(1, lists:member(_, Values), Weights),
                       select_weighted(Id, Weights, Values, Value, Rest) )).
selection_clause(( select_weighted(Id, Pairs, Value, Rest) :-
                       findall(Weight, lists:member((Weight, _), Pairs), Weights),
                       findall(Each, lists:member((_, Each), Pairs), Values),
                       select_weighted(Id, Weights, Values, Value, Rest) )).
selection_clause(( select_weighted(Id, Weights, Values, Value, Rest) :-
                       lists:sum_list(Weights, Total),
                       findall(Share, ( lists:member(Weight, Weights), Share is Weight / Total ), Shares),
                       selected_position(Id, Values, Shares, Position),
                       lists:nth0(Position, Values, Value, Rest) )).
selection_clause(( Shares :: selected_position(Id, Values, Shares, Position) for lists:nth0(Position, Shares, _) :-
                       ground(Id-Values) )).
