% Relational graph convolution (Schlichtkrull et al.) over edge(From, To, Relation), as PyG's RGCNConv:
% h_i = U x_i + sum_r W_r mean_j x_j + b, where j has an edge of relation r to i.
:- template(rgcn(h, x, edge, in, out)).
:- without_values(edge/3).
:- weight(u, [out, in]).
:- weight(w(_Relation), [out, in]).
:- weight(b, [out], [init(zeros)]).
enters(R, X) :- edge(_, X, R).
h(X) <= u * x(X), sum(w(R) * mean(x(Y) for edge(Y, X, R)) for enters(R, X)), b.
:- end_template.
