:- module(pyneuro_terms, [atom_entry/4, entry_atoms/2]).
:- use_module(['../errors', '../store']).

/** <module> Compound arguments, numbered so that long ones stay cheap

Keying a trie on each tail of a list would take quadratic time and memory.
Instead every distinct compound term gets a number, from its functor and its
arguments' numbers. A call's arguments are mostly parts of its caller's, or
built round them, so those are recognised by address and not walked again.

A numbered term is node(Term, Number, Children).
*/

%!  atom_entry(+Atom, +Trie, -Entry, -Nodes) is semidet.
%   Entry is Atom with term(Number) for each compound argument. Nodes are for
%   the global variable pyneuro_terms while Atom is derived. Fails unless
%   Atom is ground.
atom_entry(Atom, Trie, Entry, Nodes) :-
    (   nb_current(pyneuro_terms, Callers), Callers = [_|_]
    ->  near(Callers, 3, Known, [])
    ;   Known = []
    ),
    key(Atom, Key),
    numbered_arguments(Atom, walk(Trie, Known, Key), 0, Entry, Nodes).

near([], _, Known, Known).
near([Node|Nodes], Levels, [Node|Known], Rest) :-
    (   Levels > 1
    ->  Node = node(_, _, Children),
        Deeper is Levels - 1,
        near(Children, Deeper, Known, Known1)
    ;   Known1 = Known
    ),
    near(Nodes, Levels, Known1, Rest).

numbered_arguments(Term, Walk, Depth, Flat, Nodes) :-
    compound_name_arguments(Term, Name, Arguments),
    numbered_list(Arguments, Walk, Depth, Cells, Nodes),
    compound_name_arguments(Flat, Name, Cells).

numbered_list([], _, _, [], []).
numbered_list([Term|Terms], Walk, Depth, [Cell|Cells], Nodes) :-
    (   atomic(Term)
    ->  Cell = Term,
        Nodes = Rest
    ;   nonvar(Term),
        numbered(Term, Walk, Depth, Node),
        Node = node(_, Number, _),
        Cell = term(Number),
        Nodes = [Node|Rest]
    ),
    numbered_list(Terms, Walk, Depth, Cells, Rest).

numbered(Term, walk(_, Known, _), Depth, Node) :-
    Depth < 8,
    member(Node, Known),
    Node = node(Earlier, _, _),
    same_term(Earlier, Term),
    !.
numbered(Term, Walk, Depth, node(Term, Number, Children)) :-
    Walk = walk(Trie, _, Key),
    (   Depth =:= 100, cyclic_term(Term) -> refuse(grounding, nowhere, cyclic_term(Key)) ; true ),
    Deeper is Depth + 1,
    numbered_arguments(Term, Walk, Deeper, Flat, Children),
    (   trie_lookup(Trie, '$term'(Flat), Number)
    ->  true
    ;   trie_property(Trie, value_count(Number)),
        trie_insert(Trie, '$term'(Flat), Number)
    ).

%!  entry_atoms(+Trie, -Pairs) is det.
%   Pairs is Id-Atom for each atom in Trie that has a proof.
entry_atoms(Trie, Pairs) :-
    findall(Number-Flat, trie_gen(Trie, '$term'(Flat), Number), Flats0),
    keysort(Flats0, Flats),
    empty_assoc(Empty),
    foldl(rebuild, Flats, Empty, Terms),
    findall(Id-Entry,
            ( trie_gen(Trie, Entry, Id), Id >= 0, Entry \= '$term'(_), Entry \= '$seen'(_) ),
            Entries),
    maplist(rebuild_atom(Terms), Entries, Pairs).

rebuild(Number-Flat, Terms0, Terms) :-
    rebuild_atom(Terms0, Number-Flat, _-Term),
    put_assoc(Number, Terms0, Term, Terms).

rebuild_atom(Terms, Id-Flat, Id-Term) :-
    (   compound(Flat) -> mapargs(cell_term(Terms), Flat, Term) ; Term = Flat ).

cell_term(Terms, Cell, Term) :-
    (   Cell = term(Number) -> get_assoc(Number, Terms, Term) ; Term = Cell ).
