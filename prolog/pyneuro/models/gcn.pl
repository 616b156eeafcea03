% Graph convolution (Kipf and Welling), as PyG's GCNConv: h_i = W sum_j x_j / sqrt(d_i d_j) + b.
% Each node is its own neighbour exactly once, and the degree d counts the neighbours.
% If edge has values, they are edge weights: they scale the terms, and d is their sum.
:- template(gcn(h, x, edge, in, out)).
:- weight(w, [out, in]).
:- weight(b, [out], [init(zeros)]).
other(Y, X) :- edge(Y, X), Y \== X.
:- if_weighted(edge/2).
:- gcn_norm(a, edge, 1).
h(X) <= w * (x(X) * a(X, X) + sum(a(Y, X) * x(Y) for other(Y, X))), b.
:- else.
degree(X) <= 1, sum(1 for other(_, X)).
h(X) <= w * (x(X) / degree(X) + sum(x(Y) / sqrt(degree(X) * degree(Y)) for other(Y, X))), b.
:- endif.
:- end_template.
