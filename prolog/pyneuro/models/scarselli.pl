% The graph neural network of Scarselli et al., in its non-positional form. The states solve
% s_i = tanh(U x_i + d + mean_j tanh(W s_j + V x_j + T x_i)), and h_i = MLP(s_i, x_i).
% W stretches by at most 0.9, and tanh and a mean do not stretch, so any weights give one solution.
:- template(scarselli(h, x, edge, in, size, out)).
:- without_values(edge/2).
:- weight(u, [size, in]).
:- weight(d, [size], [init(zeros)]).
:- weight(recur, [size, size]).
:- weight(sender, [size, in]).
:- weight(receiver, [size, in]).
:- fixpoint(state/1, [contraction(none)]).
:- activation(state/1, tanh).
state(X) <= u * x(X), d,
    mean(tanh(limit_norm(recur, 0.9) * state(Y) + sender * x(Y) + receiver * x(X)) for edge(Y, X)).
both(X) <= concat(state(X), x(X)).
:- mlp(h, both, size + in, size, out).
:- end_template.
