% ComplEx (Trouillon et al.) is DistMult in complex numbers, with the tail's conjugate. An embedding has
% `size` real parts, and then as many imaginary ones.
:- template(complex(link, size)).
:- weight(entity(_Entity), [2 * size], [init(normal(0.1))]).
:- weight(real(_Relation), [size], [init(normal(0.5))]).
:- weight(imaginary(_Relation), [size], [init(normal(0.5))]).
:- activation(link/3, identity).
link(R, X, Y) <= dot(asked(R, X), offered(Y)).
asked(R, X) <= dropout(rotated(R, X), 0.3).
rotated(R, X) <= concat(real(R) * slice(entity(X), 0, size) - imaginary(R) * slice(entity(X), size, 2 * size),
                        real(R) * slice(entity(X), size, 2 * size) + imaginary(R) * slice(entity(X), 0, size)).
offered(Y) <= entity(Y).
:- end_template.
