% Pearl's burglar alarm, as a ProbLog program. Both neighbours call: was it a burglar?
0.1 :: burglary.
0.2 :: earthquake.
0.7 :: hears(Neighbour) :- neighbour(Neighbour).

neighbour(john).
neighbour(mary).

alarm :- burglary.
alarm :- earthquake.
calls(Neighbour) :- alarm, hears(Neighbour).

evidence(calls(john)).
evidence(calls(mary)).

query(burglary).
query(earthquake).
