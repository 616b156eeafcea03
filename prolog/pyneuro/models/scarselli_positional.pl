% The positional form of Scarselli's network: edge(From, To, Position) has weights for each position p.
% s_i = tanh(U x_i + d + mean_jp (W_p s_j + V_p x_j)), and h_i = MLP(s_i, x_i).
% Each W_p stretches by at most 0.9, so any weights give one solution.
:- template(scarselli_positional(h, x, edge, in, size, out)).
:- without_values(edge/3).
:- weight(u, [size, in]).
:- weight(d, [size], [init(zeros)]).
:- weight(recur(_Position), [size, size]).
:- weight(sender(_Position), [size, in]).
:- fixpoint(state/1, [contraction(none)]).
:- activation(state/1, tanh).
state(X) <= u * x(X), d, mean(limit_norm(recur(P), 0.9) * state(Y) + sender(P) * x(Y) for edge(Y, X, P)).
both(X) <= concat(state(X), x(X)).
:- mlp(h, both, size + in, size, out).
:- end_template.
