"""Ways to spoil a file: by bytes, by tokens, and by the structure of what it holds."""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

_TOKEN = re.compile(r"\d+\.\d+|\w+|'[^'\n]*'|\"[^\"\n]*\"|[-+*/\\^<>=:]+|\s+|.", re.DOTALL)
_BYTES = b"\0\x01\x7f\x80\xff\n\r\t \"'(),.;[]{}|%\\-0123456789"
_JSON: list[Any] = [None, True, -1, 0, 1, 2, 1 << 40, 1 << 70, 0.5, float("nan"), "", "x", [], [[]], [0], {}]


def by_bytes(random: Random, content: bytes) -> bytes:
    spoiled = bytearray(content)
    for _ in range(random.choice([1, 1, 2, 4])):
        at, size = random.randrange(len(spoiled) + 1), random.choice([1, 1, 2, 8, 40])
        other = random.randrange(len(content))
        match random.randrange(7):
            case 0:
                del spoiled[at : at + size]
            case 1:
                spoiled[at:at] = bytes([random.choice(_BYTES)]) * size
            case 2:
                spoiled[at : at + size] = content[other : other + size]
            case 3 if random.random() < 0.3:
                del spoiled[at:]
            case 4:
                spoiled[at : at + 1] = [random.choice(_BYTES)]
            case _ if at < len(spoiled):
                spoiled[at] ^= 1 << random.randrange(8)
    return bytes(spoiled)


def by_tokens(random: Random, text: str, odd: Sequence[str]) -> str:
    """Mostly a word or number for another, so that the text still parses."""
    tokens = _TOKEN.findall(text)
    words = [at for at, token in enumerate(tokens) if token[0].isalnum() or token[0] == "_"]
    for _ in range(random.choice([1, 1, 2, 3])):
        word, anywhere = random.choice(words), random.randrange(len(tokens))
        match random.randrange(8):
            case 0:
                tokens[anywhere] = ""
            case 1:
                tokens[anywhere] = random.choice(tokens)
            case 2 | 3:
                tokens[word] = tokens[random.choice(words)]
            case _:
                tokens[word] = random.choice(odd)
    return "".join(tokens)


def by_terms(random: Random, text: str, odd: Sequence[str]) -> str:
    """A whole Prolog argument or goal for another."""
    for _ in range(random.choice([1, 1, 2])):
        spans = list(_term_spans(text))
        (start, stop), (first, last) = random.choice(spans), random.choice(spans)
        text = (
            text[:start] + (random.choice(odd) if random.random() < 0.6 else text[first:last]) + text[stop:]
        )
    return text


def _term_spans(text: str) -> Iterator[tuple[int, int]]:
    starts = [0]
    for found in re.finditer(r"[(\[{]|[)\]}]|,|<=|:-|::|\.\s", text):
        if found[0] in "([{":
            starts.append(found.end())
            continue
        yield starts[-1], found.start()
        if found[0] in ")]}" and len(starts) > 1:
            starts.pop()
        else:
            starts[-1] = found.end()


def by_lines(random: Random, text: str) -> str:
    lines = text.splitlines(keepends=True)
    line = lines.pop(random.randrange(len(lines)))
    for _ in range(random.randrange(3)):
        lines.insert(random.randrange(len(lines) + 1), line)
    return "".join(lines)


def by_json(random: Random, value: Any, odd: Sequence[Any] = ()) -> Any:
    """One entry, at any depth, is dropped, or is replaced by another or by something odd."""
    root = [copy.deepcopy(value)]
    entries = list(_entries(root))
    (holder, key), (other, other_key) = random.choice(entries), random.choice(entries)
    match random.randrange(5):
        case 0 if holder is not root:
            del holder[key]
        case 1:
            holder[key] = copy.deepcopy(other[other_key])
        case 2 | 3 if type(holder[key]) is int:
            holder[key] += random.choice([-1, 1])
        case 2 | 3:
            alike = [h[k] for h, k in entries if type(h[k]) is type(holder[key])]
            holder[key] = copy.deepcopy(random.choice(alike))
        case _:
            holder[key] = random.choice([*_JSON, *odd])
    return root[0]


def _entries(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _entries(holder[key])


def by_header(random: Random, content: bytes) -> bytes:
    """A safetensors file with another header, or another description in it."""
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    about = header["__metadata__"]
    if random.random() < 0.3:
        nested = "[" * 100_000 + "]" * 100_000
        about["pyneuro"] = json.dumps(by_json(random, json.loads(about["pyneuro"]), ["@"])).replace(
            '"@"', nested
        )
    else:
        header = by_json(random, header, ["I32", "U32", "U8", "I8", "BOOL", "F8_E4M3", "C64", "U64", "F64"])
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + content[end:]
