% The task of addition.pl, column by column. That tries every pair of numbers; this takes a step for each digit.
:- use_module(library(pyneuro)).

:- input(image/1, [1,28,28]).
:- network(cnn/1, [10]).
:- output(addition/3, probability).

reading(Image) <= softmax(cnn(image(Image))).
reading(Image) :: digit(Image, Digit) for between(0, 9, Digit).

% The lists start with the units. A carry is taken off what is left of the sum.
columns([], [], 0).
columns([A|As], [B|Bs], Sum) :-
    digit(A, X), Y is (Sum - X) mod 10, digit(B, Y),
    Rest is (Sum - X - Y) // 10, columns(As, Bs, Rest).

adds(As, Bs, Sum) :- reverse(As, LowAs), reverse(Bs, LowBs), columns(LowAs, LowBs, Sum).

addition(As, Bs, Sum) <= prob(adds(As, Bs, Sum)).
