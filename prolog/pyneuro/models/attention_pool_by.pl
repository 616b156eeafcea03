% A weighted mean for each group g: h_g = sum_i softmax_i(a . x_i) x_i, over the nodes i with part_of(i, g).
:- template(attention_pool_by(h, x, part_of, size)).
:- without_values(part_of/2).
:- weight(a, [size]).
:- activation(h/1, identity).
h(G) <= sum(attend(dot(a, x(X))) * x(X)), {part_of(X, G)}.
:- end_template.
