% Graph attention (Velickovic et al.), as PyG's GATConv. Each head has z = W x and gives
% sum_j softmax_j(leaky_relu(s . z_j + t . z_i)) z_j, over the neighbours and the node itself.
% h is the heads end to end, plus b: it has heads * out components.
:- template(gat(h, x, edge, in, heads, out)).
:- without_values(edge/2).
:- weight(w, [heads * out, in]).
:- weight(s, [heads, out]).
:- weight(t, [heads, out]).
:- weight(b, [heads * out], [init(zeros)]).
link(X, X).
link(Y, X) :- edge(Y, X).
z(X) <= reshape(w * x(X), [heads, out]).
sender(X) <= dot(s, z(X)).
receiver(X) <= dot(t, z(X)).
h(X) <= link(Y, X), flatten(sum(scale_rows(attend(leaky_relu(sender(Y) + receiver(X), 0.2)), z(Y)))), b.
:- end_template.
