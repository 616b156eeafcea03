:- module(pyneuro_template_inputs, [input_demand/1, check_demand/5, has_weights/5]).
:- use_module(['../../pyneuro', '../errors', '../store']).
:- use_module(goals).

/** <module> Whether the predicates that a template is given have values

A template says what it does with them, so that no value is ignored in silence:

  - if_weighted(Key): it has rules that read a number on each atom, and rules for atoms without one.
  - without_values(Key): it only asks whether the atoms hold.
  - as_list(Key): the same, but the atoms may be features, which other rules read.

Declarations may stand anywhere, so this is decided on the Entries of the whole
model, as read_model/4 gives them. Template is the name that the user wrote.
*/

%!  input_demand(+Directive) is semidet.
input_demand(Directive) :-
    ( subsumes_term(without_values(_/_), Directive) -> true ; subsumes_term(as_list(_/_), Directive) ).

%!  check_demand(+M, +Entries, +Template, +Where, +Demand) is det.
check_demand(M, Entries, Template, Where, Demand) :-
    forall(( ignored_values(Demand, M, Entries), arg(1, Demand, Key), plain_copy(Key, Clause) ),
           refuse(model, Where, values_ignored(Template, Key, Clause))).

ignored_values(without_values(Key), M, Entries) :-
    has_values(M, Entries, Key).
ignored_values(as_list(Key), _, Entries) :-
    input_shape(Entries, Key, Shape),
    is_scalar(Shape),
    \+ is_read(Entries, Key).

%!  has_weights(+M, +Entries, +Template, +Where, +Key) is semidet.
%   Key's atoms have values. An input of vectors is refused.
has_weights(M, Entries, Template, Where, Key) :-
    (   input_shape(Entries, Key, Shape), is_list(Shape), \+ is_scalar(Shape)
    ->  plain_copy(Key, Clause),
        refuse(model, Where, not_edge_weights(Template, Key, Shape, Clause))
    ;   has_values(M, Entries, Key)
    ).

is_scalar([]).
is_scalar([1]).

input_shape(Entries, Key, Shape) :-
    memberchk(directive(input(Key, Shape))-_, Entries).

% A neural predicate whose rules have only conditions is a plain relation.
has_values(M, Entries, Key) :-
    once(( input_shape(Entries, Key, _) ; rule_item(Entries, Key, Item), \+ is_condition(M, Entries, Item) )).

is_condition(M, Entries, Item) :-
    callable(Item),
    Item \= [_|_],
    key(Item, Key),
    \+ input_shape(Entries, Key, _),
    \+ rule_item(Entries, Key, _),
    ( Item = {_} ; memberchk(directive(input(Key))-_, Entries) ; predicate_property(M:Item, visible) ),
    !.

is_read(Entries, Key) :-
    rule_item(Entries, _, Item),
    Item \= {_},
    sub_term(Atom, Item),
    callable(Atom),
    key(Atom, Key),
    !.

% Item is in the body of a neural rule for Key.
rule_item(Entries, Key, Item) :-
    member(clause(Head <= Body)-_, Entries),
    callable(Head),
    key(Head, Key),
    conjuncts(Body, Items),
    member(Item, Items).

% For edge/2, the text "plain(A, B) :- edge(A, B)".
plain_copy(Name/Arity, Text) :-
    length(Arguments, Arity),
    numbervars(Arguments),
    Head =.. [plain|Arguments],
    Body =.. [Name|Arguments],
    Options = [quoted(true), numbervars(true), spacing(next_argument)],
    format(string(Text), '~W :- ~W', [Head, Options, Body, Options]).
