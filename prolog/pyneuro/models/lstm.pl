% Long short-term memory (Hochreiter and Schmidhuber), as torch's LSTM. With next(s, t), and gates
% i, f, g and o of x_t and h_s, the cell is c_t = f c_s + i g, and h_t = o tanh(c_t).
:- template(lstm(h, x, next, in, size)).
:- without_values(next/2).
:- weight(w, [4 * size, in]).
:- weight(u, [4 * size, size]).
:- weight(b, [4 * size], [init(zeros)]).
gates(T) <= w * x(T), u * sum(h(S) for next(S, T)), b.
i(T) <= sigmoid(slice(gates(T), 0, size)).
f(T) <= sigmoid(slice(gates(T), size, 2 * size)).
g(T) <= tanh(slice(gates(T), 2 * size, 3 * size)).
o(T) <= sigmoid(slice(gates(T), 3 * size, 4 * size)).
cell(T) <= f(T) * sum(cell(S) for next(S, T)), i(T) * g(T).
h(T) <= o(T) * tanh(cell(T)).
:- end_template.
