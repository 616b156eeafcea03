% Graph isomorphism layer with epsilon 0 (Xu et al.), as PyG's GINConv: h_i = MLP(x_i + sum_j x_j).
:- template(gin(h, x, edge, in, out)).
:- without_values(edge/2).
gathered(X) <= x(X), sum(x(Y) for edge(Y, X)).
:- mlp(h, gathered, in, out, out).
:- end_template.
