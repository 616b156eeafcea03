% DistMult (Yang et al.) scores link(Relation, Head, Tail) by the sum of the products of three embeddings.
% As a ranking's only rule, it scores all the tails of a query by one matrix product.
:- template(distmult(link, size)).
:- weight(entity(_Entity), [size], [init(normal(0.1))]).
:- weight(relation(_Relation), [size], [init(normal(0.5))]).
:- activation(link/3, identity).
link(R, X, Y) <= dot(asked(R, X), offered(Y)).
asked(R, X) <= dropout(relation(R) * entity(X), 0.3).
offered(Y) <= entity(Y).
:- end_template.
