:- module(pyneuro_internals,
          [ add_to_bag_goal/2, term_fits/2, swap_source_module/2, dynamic_predicate/2, destroy_module/1,
            prepare_toplevel/0 ]).

/** <module> All our uses of SWI-Prolog's private predicates

A new release may change them without notice. tests/prolog/internals.plt checks each.
*/

%!  add_to_bag_goal(?Term, -Goal) is det.
%   Goal adds Term to the answers of the findall/3 that is running, and fails.
%   It is written into generated clauses, so it costs them no further call.
add_to_bag_goal(Term, system:'$add_findall_bag'(Term)).

%!  term_fits(@Term, +Cells) is semidet.
%   Term takes at most so many cells. Unlike term_size/2, it stops counting there.
term_fits(Term, Cells) :-
    '$term_size'(Term, Cells, _).

%!  swap_source_module(-Old, +New) is det.
%   The source module is the one whose term expansion expand_term/2 uses.
swap_source_module(Old, New) :-
    '$set_source_module'(Old, New).

%!  dynamic_predicate(+Module, -Head) is nondet.
%   Unlike predicate_property/2, it finds hidden ones too, and loads no library.
dynamic_predicate(Module, Head) :-
    '$c_current_predicate'(_, Module:Head),
    '$get_predicate_attribute'(Module:Head, (dynamic), 1).

%!  destroy_module(+Module) is det.
%   Remove a module of the class `temporary`, and the record of the files that it loaded.
destroy_module(Module) :-
    retractall(system:'$load_context_module'(_, Module, _)),
    ( current_module(Module) -> '$destroy_module'(Module) ; true ).

%!  prepare_toplevel is det.
%   Colours, line editing and history, as swipl sets them up for its own prompt.
prepare_toplevel :-
    '$toplevel':setup_colors,
    '$toplevel':setup_interactive.
