% Edge weights normalised as by PyG's gcn_norm: h_ji = e_ji / sqrt(d_i d_j), where the degree is d_i = sum_j e_ji.
% A node without a loop gets one of the weight loop, so the caller must bind i. Where a degree is 0, h is 0.
:- template(gcn_norm(h, edge, loop)).
link(X, X).
link(Y, X) :- edge(Y, X).
e(Y, X) <= reshape(edge(Y, X), []).
e(X, X) <= loop, \+ edge(X, X).
degree(X) <= sum(e(Y, X) for link(Y, X)).
scale(X) <= square(degree(X) / max(degree(X), 1.0e-30)) / sqrt(max(degree(X), 1.0e-30)).
h(Y, X) <= link(Y, X), scale(Y) * e(Y, X) * scale(X).
:- end_template.
