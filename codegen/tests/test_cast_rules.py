import pytest

from codegen import autocast
from codegen.schema import load_schema
from codegen.signature import SchemaError


def rendered(folder, rules, argument="Tensor input"):
    entry = f"- op: twice({argument}) -> Tensor\n  autocast: {rules}\n  kernel: twice\n"
    (folder / "family.yaml").write_text(entry)
    return autocast.render(load_schema(folder))["generated/cast_rules.cpp"]


def test_a_device_that_is_left_out_has_no_rule(tmp_path):
    row = '"twice", "default", CastRule::None, CastRule::Float32'
    assert row in rendered(tmp_path, "{cuda: float32}")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"rules": "{gpu: lower}"}, "cpu or cuda"),
        ({"rules": "{cpu: half}"}, "one of lower"),
        ({"rules": "{cpu: inner}"}, "only a composite"),
        ({"rules": "{cpu: lower}", "argument": "Tensor(a!) input"}, "writes"),
    ],
)
def test_a_bad_rule_fails_with_its_place(tmp_path, entry, cause):
    with pytest.raises(SchemaError, match=f"family.yaml:1: twice.*{cause}"):
        rendered(tmp_path, **entry)
