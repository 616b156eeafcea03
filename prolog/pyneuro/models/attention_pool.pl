% A weighted mean over the world (Li et al.), as PyG's AttentionalAggregation with a linear gate:
% h = sum_i softmax_i(a . x_i) x_i.
:- template(attention_pool(h, x, node, size)).
:- as_list(node/1).
:- weight(a, [size]).
:- activation(h/0, identity).
h <= sum(attend(dot(a, x(X))) * x(X)), {node(X)}.
:- end_template.
