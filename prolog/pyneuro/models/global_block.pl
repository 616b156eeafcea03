% The global update of a Graph Network: h_g = MLP(over_edges_k e_k, over_nodes_i v_i, u_g), over the graph g.
:- template(global_block(h, e, v, u, node, arc, e_size, v_size, u_size, hidden, out, over_edges, over_nodes)).
:- without_values(node/2).
:- without_values(arc/3).
joined(G) <= concat(over_edges(e(E) for (node(R, G), arc(E, _, R))), over_nodes(v(N) for node(N, G)), u(G)).
:- mlp(h, joined, e_size + v_size + u_size, hidden, out).
:- end_template.
