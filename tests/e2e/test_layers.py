"""Each folder of src/ includes only those that docs/architecture.md lets it use."""

import pathlib
import re

ROOT = pathlib.Path(__file__).parents[2]


def allowed():
    """What each folder may use, directly or through another."""
    table = re.findall(r"^\| `src/(\w+)/` \|.*\|(.*)\|$",
                       (ROOT / "docs" / "architecture.md").read_text(), re.MULTILINE)
    uses = {}
    for folder, below in table:
        uses[folder] = {folder}.union(*(uses[name] for name in re.findall(r"`(\w+)`", below)))
    return uses


def test_no_folder_includes_one_above_it():
    uses = allowed()
    assert set(uses) == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    assert [(str(path.relative_to(ROOT)), used) for folder in uses
            for path in (ROOT / "src" / folder).rglob("*.[ch]*")
            for used in re.findall(r'#include "src/(\w+)/', path.read_text())
            if used not in uses[folder]] == []


def test_nothing_outside_sources_knows_a_kind_of_source():
    # Older files say only by its kind that a source was a throw-away token.
    assert [path.name for folder in ("src", "bench")
            for path in (ROOT / folder).rglob("*.[ch]*") if "sources" not in path.parts
            and re.search(r'"(pkcs11|softhsm|null)"|"src/sources/\w+/', path.read_text())
            ] == ["migration.cc"]


def test_only_owned_objects_are_changed_or_destroyed():
    assert [path.name for path in (ROOT / "src").rglob("*.[ch]*") if re.search(
        r"[ >.]C_(DestroyObject|SetAttributeValue)[,(]", path.read_text())] == ["owned_object.cc"]
