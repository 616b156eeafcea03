% A graph network scores each road, and Prolog gives the chance of getting through. Only journeys have labels.
:- use_module(library(pyneuro)).

:- input(road/2).
:- input(ground/1, [3]).
:- output(reachable/2, probability).

:- weight(own, [8,3]).  :- weight(around, [8,3]).  :- weight(readout, [1,8]).
:- weight(town_bias, [8], [init(zeros)]).  :- weight(road_bias, [1], [init(zeros)]).

beside(A, B) :- road(A, B) ; road(B, A).
town(A) <= own * ground(A), around * ground(B), town_bias, beside(A, B).

sigmoid(readout * (town(A) + town(B)) + road_bias) :: open_road(A, B) :- road(A, B).

passable(A, B) :- open_road(A, B) ; open_road(B, A).
path(A, B) :- passable(A, B).
path(A, B) :- passable(A, C), path(C, B).

reachable(A, B) <= prob(path(A, B)).
