"""`discover` at the prompt."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyneuro import discovery
from pyneuro.console.discovering import print_discovered
from pyneuro.console.loading import load_data
from pyneuro.data import Data
from pyneuro.data.origins import is_read
from pyneuro.errors import ModelError, PyneuroError
from pyneuro.files import AnyPath, read_text
from pyneuro.outputs import RULES


def discover(
    method: str, data: Data, out: str, given: Sequence[Sequence[Any]], read: Sequence[AnyPath]
) -> None:
    """`read` are the files that the data comes from."""
    paths = [os.path.expanduser(value) for name, value in given if name == "data"]  # noqa: PTH111 (it may be a URL)
    options = {name: value for name, value in given if name != "data"}
    file, force = Path(out).expanduser(), options.pop("force", False) is True
    if "known" in options:
        read = [*read, known := Path(str(options["known"])).expanduser()]
        options["known"] = read_text(known, ModelError)
    if is_read(file, [*read, *paths]):
        raise PyneuroError(f"cannot write the rules to {out}: it would replace one of the files to read")
    if not force:
        RULES.require_room(file, "the option force(true)")
    found = discovery.discover(method, load_data(paths) or data, **{"progress": True, **options})
    found.save(file, force=force)
    print_discovered(found, out)
