% Elman's recurrent network, as torch's RNN: h_t = tanh(W x_t + U h_s + b), where next(s, t).
% Before the first step the state is zeros.
:- template(rnn(h, x, next, in, size)).
:- without_values(next/2).
:- weight(w, [size, in]).
:- weight(u, [size, size]).
:- weight(b, [size], [init(zeros)]).
:- activation(h/1, tanh).
h(T) <= w * x(T), u * sum(h(S) for next(S, T)), b.
:- end_template.
