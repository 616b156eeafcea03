% Learn to read digits from the sums of numbers. A number is a list of images, as in DeepProbLog:
% 1 :: addition([Image1, Image2], [Image3, Image4], 63).
:- use_module(library(pyneuro)).

:- input(image/1, [1,28,28]).
:- network(cnn/1, [10]).
:- output(addition/3, probability).

reading(Image) <= softmax(cnn(image(Image))).
reading(Image) :: digit(Image, Digit) for between(0, 9, Digit).

number([], Number, Number).
number([Image|Images], Before, Number) :-
    digit(Image, Digit), Next is 10 * Before + Digit, number(Images, Next, Number).

adds(As, Bs, Sum) :- number(As, 0, A), number(Bs, 0, B), Sum is A + B.

addition(As, Bs, Sum) <= prob(adds(As, Bs, Sum)).
