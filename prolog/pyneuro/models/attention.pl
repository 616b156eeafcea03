% Multi-head self-attention (Vaswani et al.), as torch's MultiheadAttention. edge(j, i) lets i see j.
% Each head gives sum_j softmax_j(q_i . k_j / sqrt(size / heads)) v_j, and h is an affine map of them all.
:- template(attention(h, x, edge, size, heads)).
:- without_values(edge/2).
:- weight(wq, [size, size]).
:- weight(bq, [size], [init(zeros)]).
:- weight(wk, [size, size]).
:- weight(wv, [size, size]).
:- weight(bv, [size], [init(zeros)]).
:- weight(w, [size, size]).
:- weight(b, [size], [init(zeros)]).
q(X) <= reshape(wq * x(X) + bq, [heads, size // heads]) / sqrt(size // heads).
k(X) <= reshape(wk * x(X), [heads, size // heads]).
v(X) <= reshape(wv * x(X) + bv, [heads, size // heads]).
h(X) <= w * flatten(sum(scale_rows(attend(dot(q(X), k(Y))), v(Y)))), b, {edge(Y, X)}.
:- end_template.
