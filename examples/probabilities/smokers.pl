% Learn how likely stress, influence and asthma are, from groups of friends who are only partly observed.
% Each group is a world, with facts such as observed(smokes(2)) and observed(\+ asthma(0)), and the label 1 :: seen.
:- use_module(library(pyneuro)).

:- input(person/1).  :- input(friend/2).  :- input(observed/1).
:- output(seen/0, probability).
:- weight(logit(_Cause), [], [init(0)]).

chance(Cause) <= sigmoid(logit(Cause)), member(Cause, [stress, influence, asthma]).
:- activation(chance/1, identity).

chance(stress) :: stress(X) :- person(X).
chance(influence) :: influences(X, Y) :- friend(Y, X).
chance(asthma) :: asthma(X) :- smokes(X).

smokes(X) :- stress(X).
smokes(X) :- friend(X, Y), influences(Y, X), smokes(Y).

seen <= prob(forall(observed(Goal), Goal)).
