"""`kdyno ops`, and docs/ops.md, whose reference is generated here."""

import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/ops.md"
HEADING = "## Built-in ops\n"


def row(*cells):
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def reference(ops):
    lines = []
    for op in (op for op in ops if not op["intrinsic"]):
        lines += ["", f"### {op['name']}", "", re.sub(r"\w+\[.*?\]", r"`\g<0>`", op["description"])]
        lines += [f"For example, `{op['example']}`.", ""]
        lines += [f"Type: `{op['type']}`. Support level {op['support_level']}.", ""]
        lines += [row("Field", "Values", "Default", "Meaning"), "|---|---|---|---|"]
        for field in op["fields"]:
            default = f"`{field['default']}`" if field["default"] else "required"
            lines.append(row(f"`{field['name']}`", field["values"], default, field["description"]))
    lines += [
        "",
        "## Intrinsics",
        "",
        row("Name", "Inputs", "Meaning", "Error"),
        "|---|---|---|---|",
    ]
    for op in (op for op in ops if op["intrinsic"]):
        lines.append(row(f"`{op['name']}`", str(op["num_inputs"]), op["description"], op["error"]))
    return "\n".join(lines) + "\n"


def test_the_reference_is_current(embedded):
    page = PAGE.read_text().split(HEADING)[0] + HEADING + reference(embedded("ops").expect(0))
    if os.environ.get("KDYNO_UPDATE_DOCS"):
        PAGE.write_text(page)
    assert PAGE.read_text() == page, "run this test with KDYNO_UPDATE_DOCS=1"


def test_every_workload_in_the_docs_and_examples_is_valid(embedded):
    families = re.findall(r"^\| [A-Z0-9]{3} \| `(.*)` \|$", PAGE.read_text(), re.MULTILINE)
    assert len(families) == 13
    examples = [
        re.findall(r"kdyno ops (\S+)", path.read_text())[0]
        for path in ROOT.glob("examples/ops/*.op")
    ]
    workloads = [name.replace("examples/", f"{ROOT}/examples/") for name in families + examples]
    assert len(embedded("ops", *workloads).expect(0)) == len(workloads)


def test_the_definitions_in_the_docs_have_the_right_tensors(embedded):
    product, moving = re.findall(r"```op\n(.*?)```", PAGE.read_text(), re.DOTALL)
    embedded.write("product.op", product)
    embedded.write("moving.op", moving)
    rows = embedded("ops", "product.op:i=2,j=3,k=4", "moving.op:n=9,rows=2,dtype=f16").expect(0)
    assert [[tuple(tensor.values()) for tensor in row["tensors"]] for row in rows] == [
        [("A", "in", "f32", [2, 4]), ("B", "in", "f32", [4, 3]), ("C", "out", "f32", [2, 3])],
        [("x", "in", "f16", [2, 9]), ("y", "out", "f16", [2, 9])],
    ]
    assert rows[0]["operations"] == 2 * 2 * 3 * 4


def test_people_get_a_list_and_an_ops_fields(embedded):
    assert "matmul:m=512,n=512,k=512" in embedded.plain("ops").stdout
    text = embedded.plain("ops", "matmul").stdout
    assert re.search(r"^transpose_b +false ", text, re.MULTILINE)
    assert "c[i, j] += a[i, k] * b[k, j]" in text


@pytest.mark.parametrize(
    ("name", "cause"),
    [("sofmax", "did you mean 'softmax'?"), ("bad.op", "bad.op:2:8: this read is out of bounds")],
)
def test_a_bad_name_or_file_is_a_wrong_call(embedded, name, cause):
    embedded.write("bad.op", "input x: f32[4]\ny[i] = x[i + 1] - x[i]\n")
    outcome = embedded("ops", name)
    assert outcome.expect(2) == []
    assert cause in outcome.stderr
