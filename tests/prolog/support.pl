:- module(test_support, [model/2, raises/2]).
:- use_module('../../prolog/pyneuro/driver').

:- meta_predicate raises(0, ?).

%!  model(+Text, -M) is det.
model(Text, M) :-
    gensym(test_model_, M),
    Aggregators = [[sum, aggregator, sum], [mean, aggregator, mean], [max, aggregator, none]],
    load_model(M, 'model.pl', Text, [[+, 2], [*, 2], [concat, any]|Aggregators], _, _).

%!  raises(:Goal, ?Refusal) is semidet.
%   Goal is refused with Line-Cause.
raises(Goal, Line-Cause) :-
    catch(( Goal, fail ), error(pyneuro(_, Where, Cause), _), true),
    ignore(Where = _:Line).
