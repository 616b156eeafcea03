:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/internals').

temporary_module(M) :-
    gensym(internals_, M),
    set_module(M:class(temporary)).

:- begin_tests(internals).

test(adding_to_the_bag_fails_and_adds, Bag == [1, 2, last]) :-
    add_to_bag_goal(Number, Add),
    findall(last, ( member(Number, [1, 2]), Add ; true ), Bag).
test(a_term_fits_in_its_own_size_and_no_less) :-
    numlist(1, 100, List),
    term_size(List, Cells),
    term_fits(List, Cells),
    Fewer is Cells - 1,
    \+ term_fits(List, Fewer).
test(the_source_module_expands_terms, Inside-Outside == after-before) :-
    assertz(internals_expanding:term_expansion(before, after)),
    swap_source_module(Old, internals_expanding),
    expand_term(before, Inside),
    swap_source_module(_, Old),
    expand_term(before, Outside).
test(only_dynamic_predicates_are_listed, Names == ['$hidden', open]) :-
    temporary_module(M),
    forall(member(Fact, [open, '$hidden', closed]), assertz(M:Fact)),
    compile_predicates([M:closed/0]),
    setof(Head, dynamic_predicate(M, Head), Names).
test(a_destroyed_module_is_gone) :-
    temporary_module(M),
    use_module(M:library(heaps)),
    module_property(heaps, file(File)),
    once(source_file_property(File, load_context(M, _, _))),
    destroy_module(M),
    \+ current_module(M),
    \+ source_file_property(File, load_context(M, _, _)).
test(the_toplevel_is_set_up_without_a_terminal) :-
    prepare_toplevel.

:- end_tests(internals).
