% Gated graph convolution (Li et al.), as PyG's GatedGraphConv:
% each step k updates the states, which start as x, by s_i = GRU(W_k sum_j s_j, s_i); h is the last.
% If edge has values, they are edge weights, which scale the terms of the sum.
:- template(gated_graph(h, x, edge, size, steps)).
:- weight(w(_Step), [size, size]).
:- weight(wr, [size, 2 * size]).
:- weight(br, [size], [init(zeros)]).
:- weight(wz, [size, 2 * size]).
:- weight(bz, [size], [init(zeros)]).
:- weight(wn, [size, size]).
:- weight(bn, [size], [init(zeros)]).
:- weight(un, [size, size]).
:- weight(cn, [size], [init(zeros)]).
:- if_weighted(edge/2).
m(K, X) <= w(K) * sum(reshape(edge(Y, X), []) * s(K, Y) for edge(Y, X)).
:- else.
m(K, X) <= w(K) * sum(s(K, Y) for edge(Y, X)).
:- endif.
r(K, X) <= sigmoid(wr * concat(m(K, X), s(K, X)) + br).
z(K, X) <= sigmoid(wz * concat(m(K, X), s(K, X)) + bz).
n(K, X) <= tanh(wn * m(K, X) + bn + r(K, X) * (un * s(K, X) + cn)).
s(0, X) <= x(X).
s(K, X) <= z(J, X) * s(J, X), (1 - z(J, X)) * n(J, X), between(1, steps, K), J is K - 1.
h(X) <= s(steps, X).
:- end_template.
