import pytest

from devtools.generate_manifests import CRDS, TARGETS, render


def test_the_committed_crds_are_current():
    committed = {
        path: path.read_text(encoding="utf-8")
        for folder in {t.parent for t in TARGETS}
        for path in folder.iterdir()
    }
    assert committed == {path: render(crd) for path, crd in TARGETS.items()}, "run `make manifests`"


@pytest.mark.parametrize("crd", CRDS.values(), ids=CRDS)
def test_every_field_has_a_description(crd):
    def undescribed(schema, path):
        for name, field in schema.get("items", schema).get("properties", {}).items():
            if not field.get("description"):
                yield f"{path}.{name}"
            yield from undescribed(field, f"{path}.{name}")

    root = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    assert list(undescribed(root, "")) == [".apiVersion", ".kind", ".metadata"]
