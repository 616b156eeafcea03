:- module(pyneuro_messages, [message_text/2]).
:- use_module('../pyneuro').

/** <module> The wording of every refusal and warning */

:- multifile prolog:message//1, prolog:error_message//1.

prolog:error_message(uncertain_goal) -->
    [ 'this meets a probabilistic clause where only true or false will do, as in findall/3 or before a cut. \c
       Ask for a probability with prob' ].

prolog:message(error(pyneuro(_, Where, Cause), _)) -->
    { cause_text(Cause, Text) },
    (   { Where = File:Line }
    ->  [ '~w:~d: ~w'-[File, Line, Text] ]
    ;   [ '~w'-[Text] ]
    ).

%!  message_text(+Message, -Text) is det.
message_text(Message, Text) :-
    phrase(prolog:translate_message(Message), Lines),
    with_output_to(string(Printed), print_message_lines(current_output, '', Lines)),
    split_string(Printed, "", "\n ", [Text]).

cause_text(prolog(Error0), Text) :-
    !,
    plain_error(Error0, Error),
    message_text(Error, Text).
cause_text(hinted(Cause, Hint), Text) :-
    !,
    maplist(cause_text, [Cause, Hint], [First, Second]),
    format(string(Text), '~w~n~w', [First, Second]).
cause_text(Cause, Text) :-
    wording(Cause, Format, Terms),
    !,
    maplist(brief, Terms, Texts),
    format(string(Text), Format, Texts).

% Our own frames and module names would only puzzle the reader.
plain_error(error(existence_error(procedure, _:Key), _), format('unknown predicate ~q', [Key])) :- !.
plain_error(error(permission_error(_, _, Culprit), _), format(Format, [Key])) :-
    strip_module(Culprit, _, Key),
    Key = _/_,
    !,
    Format = '~q is built in: declare it as an input, or choose another name'.
plain_error(error(exit_in_model(Name), _), format('a model cannot call ~w: it runs inside another program', [Name])) :- !.
plain_error(error(Formal, _), error(Formal, _)) :- !.
plain_error(Ball, format('uncaught exception ~q', [Ball])).

brief(Term, Text) :-
    (   string(Term)
    ->  Text = Term
    ;   format(string(Whole), '~W',
               [ Term,
                 [ quoted(true), numbervars(true), spacing(next_argument), max_depth(12),
                   module(pyneuro) ]
               ]),
        ( sub_string(Whole, 0, 300, _, Start) -> string_concat(Start, "...", Text) ; Text = Whole )
    ).

% Reading
wording(syntax(What), "syntax error: ~w", [Text]) :-
    message_text(error(syntax_error(What), _), Full),
    (   string_concat("Syntax error: ", Text, Full) -> true ; Text = Full ).
wording(not_a_clause(Term), "~w is not a clause", [Term]).
wording(directive_failed(Goal), "the directive ~w failed", [Goal]).
wording(no_file(Spec), "cannot find the file ~w", [Spec]).
wording(not_utf8, "this is not UTF-8 text: save the file as UTF-8", []).
wording(includes_itself(File), "~w includes itself", [File]).
wording(unmatched(Directive), "this ~w has no matching if or endif", [Directive]).
wording(open_template, "this template has no :- end_template", []).
wording(bad_template_argument(Use), "in ~w, a number stands where the name of a predicate or function should", [Use]).
wording(bad_template_branches,
        "in this template, write :- if_weighted(Name/Arity), then :- else and :- endif, and do not nest them", []).
wording(values_ignored(Template, Key, Clause),
        "~w would ignore the values of ~w. Choose a model that reads them or, to leave them out, give it plain from \c
         the clause ~w", [Template, Key, Clause]).
wording(not_edge_weights(Template, Key, Shape, Clause),
        "~w takes one number as an edge's weight, but ~w has the shape ~w. For vectors use gine or edge_gat or, to \c
         leave them out, give it plain from the clause ~w", [Template, Key, Shape, Clause]).
wording(dotted_name, "a dot inside a name reads as a dict access: quote the name, or use _", []).
wording(cyclic, "a term is cyclic", []).
wording(endless_directive(Size),
        "this passed the limit on a directive's inferences, ~w. If it does end, raise that above it: ~w",
        [Size, ":- limit(directive, N)."]).
wording(too_nested(Limit), "a term is nested more than ~w deep", [Limit]).
wording(singletons(Variables), "Singleton variables: ~w", [Variables]).
wording(branch_singleton(Construct, Variable), "Singleton variable in ~w: ~w", [Construct, Variable]).
wording(marked_singleton(Variable), "Singleton-marked variable appears more than once: ~w", [Variable]).

% Declarations
wording(bad_declaration(Directive, Form), "cannot read ~w: write ~w", [Directive, Form]).
wording(bad_label_names(Task),
        "cannot read ~w: list the labels' names, which must be distinct atoms or integers, or give their number", [Task]).
wording(bad_shape(Shape), "~w is not a shape: write [], [N] or [M,N] with positive integers", [Shape]).
wording(bad_option(Option, Known), "unknown option ~w: the options are ~w", [Option, Known]).
wording(bad_choice(What, Given, Known), "unknown ~w ~w: choose from ~w", [What, Given, Known]).
wording(declared_twice(What, File:Line), "~w is already declared at ~w:~w", [What, Name, Line]) :-
    atom_string(File, Name).
wording(weight_and_predicate(Key), "~w is both a weight and a predicate: rename one", [Key]).
wording(network_and_other(Key), "~w is both a network and a predicate or weight: rename one", [Key]).
wording(not_neural(Key), "unknown predicate ~w: no <= rule defines it", [Key]).
wording(rule_for_input(Key), "~w is an input, so a <= rule cannot define it", [Key]).
wording(clause_for_neural(Key),
        "~w is a neural predicate, so it takes no plain fact or :- clause: use <=", [Key]).
wording(value_for_neural(Key),
        "~w is a neural predicate that is not an output, so it takes no facts", [Key]).
wording(value_for_plain(Key),
        "~w is given a value, but is not an input with a shape: declare input(~w, Shape)", [Key, Key]).
wording(not_an_output_column(Name, Names), "~w is not among the output's columns(~w)", [Name, Names]).
wording(not_defined(Key), "the model does not define ~w", [Key]).
wording(bad_ranked_argument(Position, Key), "ranking(~w) names no argument of ~w: count them from 1", [Position, Key]).
wording(bad_candidates(Key, Arity),
        "the ranking ~w needs the option candidates(Name/~w), or candidates(Name/1) for all items", [Key, Arity]).
wording(ranking_and_other(Key, Other), "a ranking is its model's only output, but ~w has ~w beside it", [Key, Other]).
wording(not_an_input(Key), "~w is not an input: declare it with input(~w)", [Key, Key]).
wording(not_a_valued_input(Key), "~w is not an input with a shape", [Key]).
wording(source_arity(Key), "the source of ~w needs one column for each argument", [Key]).
wording(source_values(Key, Wanted, Count),
        "the shape of ~w needs ~w columns in the option value(Columns), not ~w", [Key, Wanted, Count]).
wording(needs_value(Key), "~w needs a value: write Value :: Atom", [Key]).

% Rules
wording(bad_head(Head), "~w cannot be the head of a rule", [Head]).
wording(unknown_predicate(Key), "unknown predicate or weight ~w", [Key]).
wording(unknown_predicate(Key, Similar), "unknown predicate or weight ~w; there is ~w", [Key, Similar]).
wording(unknown_weight(Name), "unknown weight ~w: no declaration matches it", [Name]).
wording(cut, "a neural rule cannot have a cut (!): put it in an ordinary predicate", []).
wording(value_in_branch(Value),
        "the value ~w is inside ; or ->: write a rule for each case, or {Goal} to ask if it holds",
        [Value]).
wording(value_in_condition(Value), "the value ~w stands where only a condition can", [Value]).
wording(condition_in_expression(Goal),
        "the condition ~w is inside an expression: it has no value, so make it an item of the body",
        [Goal]).
wording(not_finite(Number), "~w is not a finite number", [Number]).
wording(too_many_items(Limit), "a rule has more than ~w atoms and conditions", [Limit]).
wording(not_a_value(Term), "~w is not a value", [Term]).
wording(nested_aggregator(Term),
        "the aggregator ~w is nested in another: give it its own goal with `for`", [Term]).
wording(attend_outside(Term), "~w must be inside an aggregator", [Term]).
wording(stray_for(Term),
        "cannot read ~w: write Aggregator(Expression for Goal), with brackets round a conjunction",
        [Term]).
wording(bad_optional(Term), "optional takes a neural atom or an input with a shape, not ~w", [Term]).
wording(outside_aggregator(Variable, Value),
        "the variable ~w is outside the aggregator of ~w, but is not in the head", [Variable, Value]).
wording(negation_cycle(Caller, Callee),
        "recursion through negation: ~w depends on whether ~w has a proof, which depends on it",
        [Caller, Callee]).
wording(reads_labels(Key, Column),
        "this rule reads column ~w of ~w, from which labels are copied", [Column, Key]).

% Probabilities
wording(lacking(Name, Advice), "ProbLog's ~w is not supported: ~w", [Name, Advice]).
wording(bad_alternative(Head), "cannot read the head ~w: write Probability :: Atom", [Head]).
wording(declared_in_choice(Key), "~w is an input or a neural predicate, so it cannot be uncertain too", [Key]).
wording(probability_outside(Number),
        "the probability ~w is outside 0 to 1. If it is a value, declare its predicate: input(Name/Arity, Shape)",
        [Number]).
wording(sum_above_one(Sum), "the probabilities of this disjunction add up to ~w, which is above 1", [Text]) :-
    format(string(Text), '~10g', [Sum]).
wording(not_a_probability(Term),
        "~w is not a probability. If it is a value or a label, declare its predicate as an input or an output", [Term]).
wording(not_probabilities(Term), "~w is not a list of probabilities", [Term]).
wording(choice_not_ground(Clause),
        "the choice ~w is not ground: bind each variable in the body or in the call", [Clause]).
wording(uncertain_condition(Key),
        "~w is uncertain, so it is no condition: ask for prob(Goal). If :: was to give values, declare input(~w, Shape)",
        [Key, Key]).
wording(needs_certain(Construct, Key), "~w is not supported over ~w, which is uncertain", [Construct, Key]).
wording(cut_after_uncertain(Key),
        "a cut (!) cannot follow ~w, which is uncertain: say with \\+ when the later clauses apply", [Key]).
wording(cut_in_choice, "a probabilistic clause cannot have a cut (!): put it in an ordinary predicate", []).
wording(uncertain_first(Goal),
        "~w is uncertain and not ground, so it has no first answer to commit to: use , and \\+ instead", [Goal]).
wording(bad_evidence(Evidence), "cannot use ~w: evidence is certain, and says that a ground goal is true or false",
        [Evidence]).
wording(no_queries, "the model has no query/1 clause: give a goal", []).

% Data
wording(data_directive(Goal), "a data file holds facts only, not the directive ~w", [Goal]).
wording(data_clause(Head), "a data file holds facts only, but ~w has a body", [Head]).
wording(data_variable(Fact),
        "the fact ~w is not ground: quote a name that starts with a capital or _", [Fact]).
wording(data_date(Date), "Prolog reads the date ~w as arithmetic: quote it, or give seconds", [Date]).
wording(bad_value(Value, Atom),
        "the value ~w of ~w is not a number or a list of numbers", [Value, Atom]).
wording(bad_parts(Atom, []), "the splits give ~w no part", [Atom]) :- !.
wording(bad_parts(Atom, Parts),
        "the splits put ~w in ~w: it needs one of train, valid, test or a fold number", [Atom, Parts]).

% Proving
wording(bad_query(Goal), "cannot ask ~w: a query is one neural atom, or an input with a shape", [Goal]).
wording(unreadable_query(Text, Cause), "cannot read the query ~w: ~w", [Text, Why]) :-
    cause_text(Cause, Why).
wording(answer_not_ground(Atom),
        "the answer ~w is not ground: bind each variable in the body or in the query", [Atom]).
wording(weight_not_ground(Name),
        "the weight's name ~w is not ground: a weight binds no variable", [Name]).
wording(optional_not_ground(Atom), "~w is not ground: bind its arguments elsewhere in the rule", [Atom]).
wording(still_waiting(Test), "the test ~w is still waiting: nothing binds its variables", [Test]).
wording(not_a_number(Name, Value), "~w is used as a value, but is ~w, not a finite number", [Name, Value]).
wording(late_goal(Place, Goal, Variable, Atom),
        "~w: ~w is not provably pure, so it runs after everything to its left. If it is to bind ~w, write it before ~w",
        [Place, Goal, Variable, Atom]).
wording(cyclic_term(Key), "the search for ~w met a cyclic term", [Key]).
wording(over_limit(Key, Limit, Size),
        "the search for ~w passed the limit on ~w, ~w. If it does end, raise that: :- limit(~w, N).",
        [Key, Limit, Size, Limit]).
wording(out_of(c_stack), "a term is nested too deep", []) :- !.
wording(out_of(_), "the search passed the limit on memory. If it does end, raise that: ~w",
        [":- limit(memory, Megabytes)."]).
wording(failed, "a call into Prolog failed", []).
