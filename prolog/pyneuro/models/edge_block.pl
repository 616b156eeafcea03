% The edge update of a Graph Network: h_k = MLP(e_k, v_s, v_r, u_g), where arc(k, s, r) and node(r, g).
% The first layer has a matrix for each part, so that a node is multiplied once and not once for each edge.
:- template(edge_block(h, e, v, u, node, arc, e_size, v_size, u_size, hidden, out)).
:- without_values(node/2).
:- without_values(arc/3).
:- weight(own, [hidden, e_size]).
:- weight(sender, [hidden, v_size]).
:- weight(receiver, [hidden, v_size]).
:- weight(global, [hidden, u_size]).
:- weight(b, [hidden], [init(zeros)]).
:- weight(w, [out, hidden]).
:- weight(c, [out], [init(zeros)]).
h(E) <= arc(E, S, R), node(R, G),
    w * relu(own * e(E) + sender * v(S) + receiver * v(R) + global * u(G) + b), c.
:- end_template.
