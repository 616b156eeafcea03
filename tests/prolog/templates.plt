:- use_module(library(plunit)).
:- use_module('../../prolog/pyneuro/store').
:- use_module(support).

:- begin_tests(templates).

branching(Declaration, M) :-
    string_concat(":- template(t(h, e)).  :- if_weighted(e/1).  with <= e(a).  :- else.  without <= e(a).  \c
                   :- endif.  h <= 1.  :- end_template.  :- t(p, edge).  ", Declaration, Text),
    model(Text, M).

test(a_later_declaration_decides,
     [ forall(member(Declaration-Name,
                     [ ":- input(edge/1, [])."-p_with, ":- input(edge/1)."-p_without, "edge(a)."-p_without,
                       "edge(a) <= 2."-p_with, "edge(X) <= member(X, [a])."-p_without
                     ])),
       true(Names == [Name])
     ]) :-
    branching(Declaration, M),
    findall(Own, ( member(Own, [p_with, p_without]), neural(M, Own/0) ), Names).
test(vectors_are_no_weights) :-
    raises(branching(":- input(edge/1, [2]).", _), 1-not_edge_weights(t, edge/1, [2], _)).
test(a_refusal_names_the_template_that_the_user_wrote) :-
    raises(model(":- input(x/1, [2]).  :- input(in/2, []).\n:- deep_sets(h, x, in, 2, 2, 2).", _),
           2-values_ignored(deep_sets, in/2, _)).

:- end_tests(templates).
