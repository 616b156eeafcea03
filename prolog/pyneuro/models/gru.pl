% The gated recurrent unit (Cho et al.), as torch's GRU. With next(s, t), and gates r and z of x_t and h_s,
% h_t = z h_s + (1 - z) tanh(W x_t + b + r (U h_s + c)).
:- template(gru(h, x, next, in, size)).
:- without_values(next/2).
:- weight(wr, [size, in + size]).
:- weight(br, [size], [init(zeros)]).
:- weight(wz, [size, in + size]).
:- weight(bz, [size], [init(zeros)]).
:- weight(wn, [size, in]).
:- weight(bn, [size], [init(zeros)]).
:- weight(un, [size, size]).
:- weight(cn, [size], [init(zeros)]).
before(T) <= sum(h(S) for next(S, T)).
r(T) <= sigmoid(wr * concat(x(T), before(T)) + br).
z(T) <= sigmoid(wz * concat(x(T), before(T)) + bz).
n(T) <= tanh(wn * x(T) + bn + r(T) * (un * before(T) + cn)).
h(T) <= z(T) * before(T), (1 - z(T)) * n(T).
:- end_template.
