% Topology adaptive convolution (Du et al.), as PyG's TAGConv: h = sum_k W_k A^k x + b, for k from 0 to steps.
% A_ij = 1 / sqrt(d_i d_j) on each edge, with no added loops. A node that no edge enters sends nothing.
% If edge has values, they are edge weights, as in gcn.
:- template(tag(h, x, edge, in, out, steps)).
:- weight(w(_Step), [out, in]).
:- weight(b, [out], [init(zeros)]).
:- if_weighted(edge/2).
:- gcn_norm(a, edge, 0).
z(0, X) <= x(X).
z(K, X) <= sum(a(Y, X) * z(J, Y) for edge(Y, X)), between(1, steps, K), J is K - 1.
:- else.
degree(X) <= sum(1), {edge(_, X)}.
z(0, X) <= x(X).
z(K, X) <= sum(z(J, Y) / sqrt(degree(X) * degree(Y)) for edge(Y, X)), between(1, steps, K), J is K - 1.
:- endif.
h(X) <= w(0) * x(X), sum(w(K) * z(K, X) for between(1, steps, K)), b.
:- end_template.
