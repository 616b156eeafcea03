% The node update of a Graph Network: h_i = MLP(how_k e_k, v_i, u_g), where arc(k, _, i) and node(i, g).
% A node that no edge enters aggregates to zeros.
:- template(node_block(h, e, v, u, node, arc, e_size, v_size, u_size, hidden, out, how)).
:- without_values(node/2).
:- without_values(arc/3).
joined(N) <= node(N, G), concat(how(e(E) for arc(E, _, N)), v(N), u(G)).
:- mlp(h, joined, e_size + v_size + u_size, hidden, out).
:- end_template.
