% One value for each group g: h_g = how_i x_i, over the nodes i with part_of(i, g).
:- template(pool_by(h, x, part_of, how)).
:- without_values(part_of/2).
h(G) <= how(x(X)), {part_of(X, G)}.
:- end_template.
