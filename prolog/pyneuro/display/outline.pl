:- module(pyneuro_outline, [outline/3]).
:- use_module('../language/goals').
:- use_module('../store').

/** <module> Which predicates the conditions of a model use, for its picture

A use is [Key, How]. How is `absence` under negation and wherever else all the
answers are needed, and otherwise `condition`.
*/

%!  outline(+M, -Rules, -Ordinary) is det.
%   Rules has a list of uses for each rule, in the order of program/3. Ordinary has
%   [Key, Uses] for each computed input, and each ordinary predicate that a rule reaches.
outline(M, Rules, Ordinary) :-
    findall(Uses, ( rule(M, _, _, rule(_, Items, _, _, _), _), rule_uses(M, Items, Uses) ), Rules),
    findall(Row, ( distinct(Key, ordinary(M, Key)), ordinary_uses(M, Key, Row) ), Ordinary).

rule_uses(M, Items, Uses) :-
    findall(Use,
            ( member(Item, Items),
              ( Item = atom(Goal, holds) ; Item = goal(Goal, _) ),
              goal_call(M, Goal, Sign, _, Key),
              use(M, Key, Sign, Use)
            ),
            Uses).

ordinary(M, Key) :-
    ( neural(M, From) ; input(M, From, _, _) ),
    ( Key = From ; reaches(M, values, From, Key) ),
    \+ neural(M, Key),
    once(( helper(M, Key, _, _) ; computed(M, Key, _, _) )).

ordinary_uses(M, Key, [Text, Uses]) :-
    key_text(Key, Text),
    findall(Use, ( calls(M, Key, Callee, Sign, _), use(M, Callee, Sign, Use) ), Uses).

use(M, Key, Sign, [Text, How]) :-
    defined(M, Key),
    key_text(Key, Text),
    ( Sign == negative -> How = absence ; How = condition ).
