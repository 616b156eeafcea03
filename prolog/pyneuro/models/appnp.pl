% Personalised PageRank (Gasteiger et al.), as PyG's APPNP. With gcn's normalised A,
% z_0 = x and z_k = (1 - alpha) A z_(k-1) + alpha x; h is the last. It has no weights.
:- template(appnp(h, x, edge, steps, alpha)).
other(Y, X) :- edge(Y, X), Y \== X.
:- if_weighted(edge/2).
:- gcn_norm(a, edge, 1).
spread(K, X) <= z(K, X) * a(X, X), sum(a(Y, X) * z(K, Y) for other(Y, X)).
:- else.
degree(X) <= 1, sum(1 for other(_, X)).
spread(K, X) <= z(K, X) / degree(X), sum(z(K, Y) / sqrt(degree(X) * degree(Y)) for other(Y, X)).
:- endif.
z(0, X) <= x(X).
z(K, X) <= (1 - alpha) * spread(J, X), alpha * x(X), between(1, steps, K), J is K - 1.
h(X) <= z(steps, X).
:- end_template.
