% A driver's form at the time of a prediction, for dnf.pl, top3.pl and position.pl.
%
% Where `pyneuro init` sums up the past, this passes learnt messages from each earlier result:
%   - A result is described by ranks and flags. Points and lap times change their meaning with the rules.
%   - A result also says how the team's other cars did, and the whole field.
%   - The past has no window, and is averaged at three rates of forgetting.
%   - The records may end before the prediction, at Known. The model is told how stale they are.

:- input(task_row/2).          :- source(task_row/2, task, [driverId, date]).
:- input(task_part/3).         :- source(task_part/3, task, [driverId, date, split]).
:- input(horizon/2).           :- source(horizon/2, horizons, [date, known]).
:- input(known/1).             :- source(known/1, horizons, [known]).
:- input(drivers_row/2).       :- source(drivers_row/2, drivers, [driverId, dob]).
:- input(races_row/2).         :- source(races_row/2, races, [raceId, date]).
:- input(results_row/4).       :- source(results_row/4, results, [resultId, raceId, driverId, constructorId]).
:- input(results_ranks/4).     :- source(results_ranks/4, results, [resultId, grid, positionOrder, statusId]).
:- input(results_position/2).  :- source(results_position/2, results, [resultId, position], [sparse]).
:- input(qualifying_row/4).    :- source(qualifying_row/4, qualifying, [qualifyId, driverId, date, position]).

% A rule with conditions only is worth 1.
finished(Result) <= results_ranks(Result, _, _, 1).
classified(Result) <= results_position(Result, _).
front(Result) <= results_ranks(Result, Grid, _, _), Grid >= 1, Grid =< 3.
start(Result) <= Grid, results_ranks(Result, Grid, _, _), Grid > 0.
start(Result) <= 26, results_ranks(Result, 0, _, _).

results_0(Result) <=
    [ 2 * optional(finished(Result)) - 1, 2 * optional(classified(Result)) - 1, 2 * optional(front(Result)),
      log(Place) - 2, Place / 8 - 1.5, log(start(Result)) - 2, start(Result) / 8 - 1.5 ],
    results_ranks(Result, _, Place, _).

% These rows share the result's race, so they are as early as it is.
team(Race, Team) <= mean(results_0(Result)), results_row(Result, Race, _, Team).
field(Race) <= mean(results_0(Result)), results_row(Result, Race, _, _).
results_1(Result) <=
    concat(results_0(Result), team(Race, Team), slice(field(Race), 0, 2), at(field(Race), 4)),
    results_row(Result, Race, _, Team).

qualifying_0(Session) <=
    [log(Place) - 2, Place / 8 - 1.5, max(0, 4 - Place)],
    qualifying_row(Session, _, _, Place).

% Ages are in years. Nothing up to here has a weight, so it is computed once, when the model is grounded.
raced(Driver, Known) <=
    concat(sum(attend(-12 * Age) * results_1(Result)), sum(attend(-3 * Age) * results_1(Result)),
        sum(attend(-0.7 * Age) * results_1(Result)), 2 * min(min(Age), 0.5), log(sum(1)) / 2 - 1.5, 1),
    known(Known), results_row(Result, Race, Driver, _), races_row(Race, Then), Then < Known,
    Age is (Known - Then) / (365 * 86400.0).
qualified(Driver, Known) <=
    concat(sum(attend(-12 * Age) * qualifying_0(Session)), sum(attend(-3 * Age) * qualifying_0(Session)), 1),
    known(Known), qualifying_row(Session, Driver, Then, _), Then < Known,
    Age is (Known - Then) / (365 * 86400.0).
years(Driver, Now) <=
    Years / 5 - 6, task_row(Driver, Now), drivers_row(Driver, Born), Years is (Now - Born) / (365 * 86400.0).

:- weight(hidden, [32,63]).
:- weight(bias, [32], [init(zeros)]).
form(Driver, Now) <=
    hidden * concat(optional(raced(Driver, Known)), optional(qualified(Driver, Known)), years(Driver, Now),
        Stale / 2 - 1),
    bias, horizon(Now, Known), Stale is (Now - Known) / (365 * 86400.0).

:- weight(readout, [1,32]).
:- weight(offset, [1], [init(zeros)]).
