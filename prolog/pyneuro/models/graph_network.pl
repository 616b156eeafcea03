% The full Graph Network block (Battaglia et al.), as PyG's MetaLayer with an MLP for each update.
% It maps the attributes e/1, v/1 and u/0 of a multigraph, given by node/1 and arc(Edge, Sender, Receiver),
% to e1/1, v1/1 and u1/0. The new attributes have no activation. A featureless part is a constant of size 1.
:- template(graph_network(e1, v1, u1, e, v, u, node, arc, e_size, v_size, u_size, out,
                          to_node, over_edges, over_nodes)).
:- as_list(node/1).
inside(N, world) :- node(N).
e0(E) <= concat(e(E)).    % concat makes a scalar a vector
v0(N) <= concat(v(N)).
u0(world) <= concat(u).
:- edge_block(e1, e0, v0, u0, inside, arc, e_size, v_size, u_size, out, out).
:- node_block(v1, e1, v0, u0, inside, arc, out, v_size, u_size, out, out, to_node).
:- global_block(whole, e1, v1, u0, inside, arc, out, out, u_size, out, out, over_edges, over_nodes).
:- activation(e1/1, identity).
:- activation(v1/1, identity).
:- activation(whole/1, identity).
u1 <= whole(world).
:- end_template.

% With one aggregator for all three.
:- template(graph_network(e1, v1, u1, e, v, u, node, arc, e_size, v_size, u_size, out, how)).
:- graph_network(e1, v1, u1, e, v, u, node, arc, e_size, v_size, u_size, out, how, how, how).
:- end_template.
