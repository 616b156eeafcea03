% One value for the world, as PyG's global_add_pool and its kin: h = how_i x_i.
% how is an aggregator, such as sum, mean or max. node/1 lists the nodes, and may be their input features.
:- template(pool(h, x, node, how)).
:- as_list(node/1).
h <= how(x(X)), {node(X)}.
:- end_template.
