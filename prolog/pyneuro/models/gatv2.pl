% GATv2 (Brody et al.), as PyG's GATv2Conv. Each head has s = W x + c and t = U x + d, and gives
% sum_j softmax_j(a . leaky_relu(s_j + t_i)) s_j, over the neighbours and the node itself.
% h is the heads end to end, plus b: it has heads * out components.
:- template(gatv2(h, x, edge, in, heads, out)).
:- without_values(edge/2).
:- weight(w, [heads * out, in]).
:- weight(c, [heads * out], [init(zeros)]).
:- weight(u, [heads * out, in]).
:- weight(d, [heads * out], [init(zeros)]).
:- weight(a, [heads, out]).
:- weight(b, [heads * out], [init(zeros)]).
link(X, X).
link(Y, X) :- edge(Y, X).
s(X) <= reshape(w * x(X) + c, [heads, out]).
t(X) <= reshape(u * x(X) + d, [heads, out]).
h(X) <= link(Y, X), flatten(sum(scale_rows(attend(dot(a, leaky_relu(s(Y) + t(X), 0.2))), s(Y)))), b.
:- end_template.
