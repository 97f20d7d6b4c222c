"""A root as a tool would see it with some files changed or added, while the user's own stay as they are."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from poolfit.sources.signals import temporary_folder


@contextmanager
def mirrored(folders: Sequence[Path], files: Sequence[Path], edits: Mapping[Path, bytes]) -> Iterator[Path]:
    """Gives the folder to render in place of the first. The root reads the other folders and the files too.

    The mirror has real folders down to these and to the edits, and links to everything else.
    """
    top = Path(os.path.commonpath([*folders, *(file.parent for file in files)]))
    edited = [path for path in edits if path.is_relative_to(top)]
    if not edited:
        yield folders[0]
        return
    ends = (*folders, *(path.parent for path in edited))
    real = {folder for end in ends for folder in (end, *end.parents) if folder.is_relative_to(top)}
    with temporary_folder() as temporary:

        def moved(path: Path) -> Path:
            return temporary / path.relative_to(path.anchor)

        for folder in sorted(real):
            moved(folder).mkdir(parents=True)
            entries = {*folder.iterdir(), *(path for path in edited if path.parent == folder)}
            for entry in entries - real:
                target = entry if entry in edits else Path(os.path.realpath(entry))
                if target in edits:
                    moved(entry).write_bytes(edits[target])
                else:
                    moved(entry).symlink_to(moved(target) if target in real else target)
        yield moved(folders[0])
