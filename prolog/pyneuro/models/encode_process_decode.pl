% Encode-process-decode (Battaglia et al.). An MLP encodes each edge, node and global. One Graph Network, the
% core, then runs at each step on the encoding beside the last step's state, and an MLP decodes each part.
% e1(Edge), v1(Node) and u1 are the results; with a first argument K, they are those after K steps.
% The encodings and states have the file's default activation, and the results none.
:- template(encode_process_decode(e1, v1, u1, e, v, u, node, arc, e_size, v_size, u_size, size, out,
                                  steps, how)).
:- as_list(node/1).
:- without_values(arc/3).
e0(E) <= concat(e(E)).    % concat makes a scalar a vector
v0(N) <= concat(v(N)).
u0(world) <= concat(u).
:- mlp(e_code, e0, e_size, size, size).
:- mlp(v_code, v0, v_size, size, size).
:- mlp(u_code, u0, u_size, size, size).

% Step K is a copy of the graph, so one block serves all steps.
inside(K-N, K) :- node(N), between(1, steps, K).
copy(K-E, K-S, K-R) :- arc(E, S, R), between(1, steps, K).
e_in(1-E) <= concat(e_code(E), e_code(E)).
e_in(K-E) <= concat(e_code(E), e_core(J-E)), K > 1, J is K - 1.
v_in(1-N) <= concat(v_code(N), v_code(N)).
v_in(K-N) <= concat(v_code(N), v_core(J-N)), K > 1, J is K - 1.
u_in(1) <= concat(u_code(world), u_code(world)).
u_in(K) <= concat(u_code(world), u_core(J)), K > 1, J is K - 1.
:- edge_block(e_core, e_in, v_in, u_in, inside, copy, 2 * size, 2 * size, 2 * size, size, size).
:- node_block(v_core, e_core, v_in, u_in, inside, copy, size, 2 * size, 2 * size, size, size, how).
:- global_block(u_core, e_core, v_core, u_in, inside, copy, size, size, 2 * size, size, size, how, how).

:- mlp(e_out, e_core, size, size, out).
:- mlp(v_out, v_core, size, size, out).
:- mlp(u_out, u_core, size, size, out).
:- activation(e_out/1, identity).
:- activation(v_out/1, identity).
:- activation(u_out/1, identity).
e1(K, E) <= copy(K-E, _, _), e_out(K-E).
v1(K, N) <= inside(K-N, K), v_out(K-N).
u1(K) <= between(1, steps, K), u_out(K).
e1(E) <= e1(steps, E).
v1(N) <= v1(steps, N).
u1 <= u1(steps).
:- end_template.
