"""The rules as a tool developer meets them."""

import doctest
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from tarstop import stopping
from tarstop.stopping import History, RuleError, all_rules, cmh, get_rule, parse_setting
from tarstop.stopping.reference import method_rows, reference_page

DOCS = Path(__file__).parents[2] / "docs"


def python(code, path=""):
    environment = os.environ | {"PYTHONPATH": str(path)}
    command = [sys.executable, "-P", "-c", code]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / "library.md").read_text(), re.DOTALL)


def install(folder, module, points):
    """What pip leaves behind for a package with these entry points."""
    (folder / "my_rules.py").write_text(module)
    metadata = folder / "my_rules-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: my-rules\nVersion: 1.0\n")
    lines = [f"[{group}]\n{k} = {v}\n" for group, names in points.items() for k, v in names.items()]
    (metadata / "entry_points.txt").write_text("".join(lines))


def test_rules_load_no_heavy_library():
    loaded = python(
        """
import sys
from tarstop.stopping import all_rules
from tarstop.stopping.contract import INPUTS, Case
import numpy as np
screening = Case.of("", np.linspace(1, -5, 300))
for rule in all_rules():
    inputs = {name: INPUTS[name](screening, 200) for name in rule.needs}
    rule(screening.labels[:200], 300, **inputs)
print(*sys.modules)
"""
    ).split()
    assert "tarstop.stopping.rules.ipp" in loaded
    assert not {"sklearn", "polars", "duckdb", "scipy.stats", "scipy.optimize"} & set(loaded)


def test_one_rule_does_not_load_the_others():
    code = "import sys; from tarstop.stopping import half, contract; print(*sys.modules)"
    assert not {"numba", "scipy", "tarstop.stopping.rules.cmh"} & set(python(code).split())


@pytest.mark.parametrize("rule", all_rules(), ids=lambda rule: rule.key)
def test_a_rule_is_found_by_its_name_and_its_settings_by_their_text(rule):
    assert getattr(stopping, rule.key.lower()) is rule
    assert [parse_setting(str(setting)) for setting in rule.grid()] == rule.grid()
    assert rule.definition and rule.citation and rule.assumes


def test_names_ignore_case_and_punctuation():
    assert get_rule("SALτ") is get_rule("sal-tau") is stopping.sal_tau
    with pytest.raises(RuleError, match=r"no rule 'cmhh'.*CMH"):
        get_rule("cmhh")


def test_lists_tuples_and_arrays_give_the_same_decision():
    labels = [1] * 40 + [0] * 760
    kinds = [tuple(labels), np.array(labels, bool), np.array(labels, np.float32)]
    kinds += [list(kind) for kind in kinds] + [[bool(label) for label in labels]]
    assert all(cmh(kind, np.int64(1000)) == cmh(labels, 1000) for kind in kinds)
    assert cmh(labels, 1000)
    assert not cmh(labels[:100], 1000)


@pytest.mark.parametrize(
    ("labels", "n_total", "given", "message"),
    [
        ([0, 2], 5, {}, "number 2 is 2"),
        ([0, -1], 5, {}, "number 2 is -1"),
        ([257], 5, {}, "number 1 is 257"),
        ([0.5], 5, {}, "0 or 1"),
        ([np.nan], 5, {}, "0 or 1"),
        ([1, None], 5, {}, "without text or None"),
        (["1"], 5, {}, "without text or None"),
        ([[1], [0, 1]], 5, {}, "flat list"),
        ([0, 0, 0], 2, {}, "3 labels but n_total is only 2"),
        ([0], 2.5, {}, "whole number"),
        ([0], 5, {"recall_target": 95}, "at most 1, not 95"),
        ([0], 5, {"confidence": 1}, "below 1"),
        ([0], 5, {"bias": 0}, "bias must be"),
        ([0], 5, {"target": 0.9}, "no parameter target"),
    ],
)
def test_bad_input_is_named(labels, n_total, given, message):
    with pytest.raises(RuleError, match=message):
        cmh(labels, n_total, **given)


@pytest.mark.parametrize(
    ("key", "given", "message"),
    [
        ("quant", {}, "needs snapshots"),
        ("quant", {"scores": [0.5]}, "2 values, not 1"),
        ("quant", {"scores": [0.5, 1.5]}, "probabilities"),
        ("quant", {"scores": [0.5, np.nan]}, "probabilities"),
        ("quant", {"snapshots": [0.5, 0.5]}, "pairs"),
        ("quant", {"snapshots": [(2, [0.5, 0.5])]}, "from 0 to 1, not 2"),
        ("sal_tau", {"scores": [0.5, 0.5]}, "not scores"),
        ("perfect", {"all_labels": [0, 1]}, "the screened first"),
    ],
)
def test_bad_further_input_is_named(key, given, message):
    with pytest.raises(RuleError, match=message):
        get_rule(key)([1], 2, **given)


def test_a_rule_gets_only_the_inputs_that_it_declares():
    history = History.of([1], 3, all_labels=[1, 0, 1], snapshots=[(1, [0.5, 0.9, 0.1])])
    view = history.view(["snapshots"], history.n_seen)
    assert len(view.all_labels) == 0
    assert view.snapshots[0].scores.tolist() == [0.5, 0.1, 0.9]


def test_the_reference_page_is_current():
    command = "python -m tarstop.stopping.reference > docs/rules.md"
    assert (DOCS / "rules.md").read_text("utf-8") == reference_page(), f"run: {command}"


def test_method_rows():
    row = next(row for row in method_rows() if row["key"] == "QUANT_CI")
    assert list(row) == ["key", "summary", "inputs", "parameters", "citation", "guarantee"]
    assert (row["inputs"], row["parameters"]) == ("labels, snapshots", "recall_target=0.95, z=2")


def test_the_documented_calls_give_the_documented_answers():
    test = doctest.DocTestParser().get_doctest("\n".join(examples("pycon")), {}, "library", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed


def test_the_documented_rule_plugs_in(tmp_path):
    module, check = examples("python")
    install(tmp_path, module, tomllib.loads(examples("toml")[0])["project"]["entry-points"])
    code = """
from tarstop.stopping import dry_spell, parse_setting
from tarstop.stopping.reference import method_rows, reference_page
assert dry_spell([1] * 60 + [0] * 120, 1000).stop and not dry_spell([1] * 60 + [0] * 119, 1000).stop
assert parse_setting("dry-spell(factor=3)").rule is dry_spell
assert "DRY_SPELL" in [row["key"] for row in method_rows()]
assert "DRY_SPELL" not in reference_page()
"""
    python(check + code, tmp_path)


@pytest.mark.parametrize(
    ("module", "message"), [("import absent", "No module named"), ("mine = 1", "under @rule()")]
)
def test_a_broken_plug_in_is_named_and_spares_other_rules(tmp_path, module, message):
    install(tmp_path, module, {"tarstop.rules": {"mine": "my_rules:mine"}})
    code = """
from tarstop.stopping import RuleError, get_rule, half
try:
    get_rule("mine")
except RuleError as error:
    print(error)
"""
    printed = python(code, tmp_path)
    assert "my_rules:mine" in printed
    assert message in printed
