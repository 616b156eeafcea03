:- use_module(library(pyneuro)).
:- use_module(library(lists)).
:- op(200, xfx, to).
:- input(edge/2).
:- input(x/1, [2]).
:- input(size/1, []).
:- input(degree/1, []).
:- source(size/1, sizes, [id:integer], [value(size), example(world)]).
:- standardize(size/1).
:- output(kind/1, classes([p, q]), [unproved(p)]).
:- output(score/1, regression).
:- splits(part/2).
:- weight(m, [2,2], [init([[1, 0], [0, 1]]), fixed]).
:- weight(own(_), [2], [init(normal(0.1))]).
:- weight(own(0), [2], [init(0.5)]).
:- activation(relu).
:- activation(state/1, sigmoid).
:- combine(mixed/1, max).
:- fixpoint(state/1, [tolerance(0.001), max_steps(50), contraction(none)]).
:- dynamic seen/1.
:- table path/2.
:- initialization(assertz(seen(0))).
:- template(scaled(name, from, width)).
:- weight(w, [width, 2]).
name(X) <= w * from(X).
:- end_template.
:- scaled(wide, x, 3).
:- gcn(near, x, edge, 2, 2).
:- if(current_op(_, _, to)).
link(X to Y) :- edge(X, Y).
:- else.
link(none).
:- endif.
path(X, Y) :- link(X to Y).
path(X, Y) :- path(X, Z), edge(Z, Y).
digits([D|Ds]) --> [D], { integer(D) }, digits(Ds).
digits([]) --> [].
first(X, Y), integer(X) => Y = X.
part(_, train).
N :: degree(X) :- edge(X, _), findall(Y, edge(X, Y), Ys), length(Ys, N).
p :: kind(0).
1r2 :: score(X) :- edge(X, _).
state(X) <= 0.1 * mean(state(Y) for edge(X, Y)), x(X).
mixed(X) <= sum(attend(dot(x(X), x(Y))) * x(Y)), path(X, Y), X \== Y.
mixed(X) <= own(X) * optional(near(X)), {x(X)}, \+ seen(X).
mixed(X) <= slice(concat(wide(X), degree(X)), 1, 3), (X > 1 -> true ; phrase(digits(_), [X])).
kind(X) <= m * mixed(X) + onehot(I, 2), x(X), first(X, J), I is J mod 2.
score(X) <= at(reshape(outer(state(X), [1, 2]), [4]), 0), dropout(leaky_relu(size(X), 0.1), 0.5).
