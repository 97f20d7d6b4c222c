import pytest

from devtools.generate_manifests import CRD_FOLDERS, CRDS, generated_files


def test_the_committed_crds_and_rbac_rules_are_current():
    expected = generated_files()
    paths = {*expected, *(path for folder in CRD_FOLDERS for path in folder.iterdir())}
    assert {path: path.read_text(encoding="utf-8") for path in paths} == expected, "run `make manifests`"


@pytest.mark.parametrize("crd", CRDS.values(), ids=CRDS)
def test_every_field_has_a_description(crd):
    def undescribed(schema, path):
        for name, field in schema.get("items", schema).get("properties", {}).items():
            if not field.get("description"):
                yield f"{path}.{name}"
            yield from undescribed(field, f"{path}.{name}")

    root = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    assert list(undescribed(root, "")) == [".apiVersion", ".kind", ".metadata"]
