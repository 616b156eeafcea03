% GraphSAGE with the mean (Hamilton et al.), as PyG's SAGEConv: h_i = U x_i + W mean_j x_j + b.
:- template(sage(h, x, edge, in, out)).
:- without_values(edge/2).
:- weight(u, [out, in]).
:- weight(w, [out, in]).
:- weight(b, [out], [init(zeros)]).
h(X) <= u * x(X), w * mean(x(Y) for edge(Y, X)), b.
:- end_template.
