% One step of soft forward chaining. Atoms, clauses and slots are numbers, and every value
% has a component for each restart. chaining.py adds the shapes, and a clause of reads/4 or
% reads/6 for each candidate that reads a learnt predicate.

:- activation(identity).

:- input(candidate/2).      % candidate(Slot, Clause): a slot is filled by one of its candidates
:- input(fills/2).          % fills(Atom, Slot): the slot defines the atom's predicate
:- input(follows/3).        % follows(Atom, Slot, Clause): from the background alone
:- input(linear/2).         % linear(Slot, Clause): it has one learnt literal
:- input(quadratic/2).      % and this has two
:- input(asked/1).

scale(Slot) <= logsumexp(logit(Clause)), candidate(Slot, Clause).
probability(Clause) <= exp(logit(Clause) - scale(Slot)), candidate(Slot, Clause).

% A predicate reads those below it as they are now, and the others as the last step left them.
truth(before, Atom) <= before(Atom).
truth(now, Atom) <= now(Atom).

% "And" is a product, and "there is" a maximum.
one(Atom, Clause) <= reads(Atom, Clause, When, Other), max(truth(When, Other)).
two(Atom, Clause) <= reads(Atom, Clause, When, Other, Then, Another),
    max(truth(When, Other) * truth(Then, Another)).

mixture(Atom, Slot) <= sum(probability(Clause)), follows(Atom, Slot, Clause).
mixture(Atom, Slot) <= sum(probability(Clause) * one(Atom, Clause)), linear(Slot, Clause).
mixture(Atom, Slot) <= sum(probability(Clause) * two(Atom, Clause)), quadratic(Slot, Clause).

% "Or" is the probabilistic sum.
now(Atom) <= 1 - product(1 - mixture(Atom, Slot)), fills(Atom, Slot).

% What was known stays, in the same way. Without this, far fewer restarts find a recursive program.
after(Atom) <= before(Atom) + (1 - before(Atom)) * optional(now(Atom)), asked(Atom).
