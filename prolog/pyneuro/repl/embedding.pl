:- module(pyneuro_repl_embedding, [python_side/1]).
:- use_module(python).

/** <module> Finding pyneuro's Python half from inside swipl, or saying what is missing */

%!  python_side(-Package) is det.
%   Package is the Python module pyneuro.repl.
python_side(Package) :-
    load_janus,
    imported('pyneuro.bridge.locate', Locate),
    janus:py_call(Locate:library_folder():'__str__'(), Theirs),
    module_property(pyneuro, file(File)),
    file_directory_name(File, Ours),
    (   same_sources(Ours, Theirs)
    ->  imported('pyneuro.repl', Package)
    ;   missing('library(pyneuro) in ~w is not the one that Python\'s pyneuro came with.~n\c
                 Install the pack again, or start with: swipl -p library=~w', [Ours, Theirs])
    ).

load_janus :-
    current_predicate(janus:py_call/2),
    !.
load_janus :-
    \+ exists_source(library(janus)),
    !,
    current_prolog_flag(version_data, swi(Major, Minor, Patch, _)),
    missing('this SWI-Prolog, ~w.~w.~w, has no library(janus), by which it would call Python.~n\c
             Use version 9.1.12 or later with Janus, such as conda-forge\'s swi-prolog',
            [Major, Minor, Patch]).
load_janus :-
    % Tried by itself, since library(janus) would print this failure and go on loading.
    catch(load_foreign_library(janus:foreign(janus), [visibility(global)]), error(Error, _), true),
    nonvar(Error),
    !,
    ( Error = shared_object(_, Cause) -> true ; Cause = Error ),
    missing('this SWI-Prolog\'s library(janus) cannot load its Python: ~w~n\c
             Install that version of Python beside it; with conda-forge, in the same environment', [Cause]).
load_janus :-
    use_module(library(janus), []).

imported(Name, Module) :-
    catch(janus:py_call(importlib:import_module(Name), Module),
          error(python_error(Type, Exception), _),
          not_importable(Type, Exception)).

not_importable(Type, Exception) :-
    janus:py_call(str(Exception), Cause),
    janus:py_call(platform:python_version(), Version),
    janus:py_call(sys:prefix, Prefix),
    (   getenv('VIRTUAL_ENV', _)
    ->  Note = '\nJanus follows VIRTUAL_ENV: if that is another Python\'s environment, unset it first.'
    ;   Note = ''
    ),
    missing('this SWI-Prolog\'s Python, ~w in ~w, cannot import pyneuro: ~w: ~w~n\c
             Install pyneuro there, with all that it needs: ~w/bin/python3 -m pip install CHECKOUT~w',
            [Version, Prefix, Type, Cause, Prefix, Note]).

same_sources(Ours, Theirs) :-
    (   same_file(Ours, Theirs)
    ->  true
    ;   forall(directory_member(Theirs, File, [extensions([pl]), recursive(true)]),
               (   atom_concat(Theirs, Within, File),
                   atom_concat(Ours, Within, Twin),
                   exists_file(Twin),
                   read_file_to_string(File, Text, [encoding(octet)]),
                   read_file_to_string(Twin, Text, [encoding(octet)])
               ))
    ).

missing(Format, Arguments) :-
    refuse_goal('The model is not loaded: ~@~nOr run `pyneuro repl`, which needs none of this.',
                [format(Format, Arguments)]).
