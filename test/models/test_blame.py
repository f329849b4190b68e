"""`explain` and `verify --bisect` on exported models."""

import json

import onnx
import pytest

from tools.models import cache, catalog
from tools.models.variants import Size

[BERT] = (
    key
    for key in catalog.select(Size.TINY, all_variants=True)
    if str(key).endswith("opset17-sdpa") and key.model == "bert"
)

WRONG_EPSILON = """mxrules 1
simplification planted(%x, %scale, %shift, %residual: optional) {
  %0 = layer_norm %x, %scale, %shift, %residual {epsilon = e}
} where e > LEAST where e < 1e-10 => {
  %1 = layer_norm %x, %scale, %shift, %residual {epsilon = 0.1}
}"""


@pytest.mark.parametrize("only_the_last", [False, True])
def test_a_wrong_rewrite_among_berts_is_named(mxc, tmp_path, only_the_last):
    model = onnx.load(cache.fetch(BERT).model)
    norms = [node for node in model.graph.node if node.op_type == "LayerNormalization"]
    # Of all norms, this sets the last apart.
    [epsilon] = (each for each in norms[-1].attribute if each.name == "epsilon")
    epsilon.f = 1e-11
    onnx.save(model, tmp_path / "bert.onnx")
    rules = WRONG_EPSILON.replace("LEAST", "5e-12" if only_the_last else "0")
    (tmp_path / "my.mxrules").write_text(rules)

    process = mxc("verify", "bert.onnx", "--bisect", "--rules=my.mxrules", "--json", cwd=tmp_path)
    assert process.returncode == 1, process.stderr
    found = json.loads(process.stdout)["rewrite"]
    assert (found["pass"], found["rule"]) == ("rules-my", "planted")
    assert norms[-1 if only_the_last else 0].name in found["nodes"]
    assert found["reproducer"]["nodes"] < 20


@pytest.mark.models("bert", "gpt2", "resnet", "vit")
def test_a_model_that_fuses_well_is_explained_briefly(mxc, export):
    process = mxc("explain", export.model)
    assert process.returncode == 0, process.stderr
    assert "No near misses" in process.stdout
    assert len(process.stdout.splitlines()) < 50
