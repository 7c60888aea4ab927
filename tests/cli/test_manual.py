from pathlib import Path

from inspector.rules.registry import GROUPS, RULES


def test_the_list_has_a_line_for_each_group_and_rule(run):
    lines = run("rules").stdout.splitlines()
    assert len(lines) == len(GROUPS) + len(RULES)
    assert f"  {'orphan-result':28} error   A result answers no call: its id" in "\n".join(lines)


def test_a_rule_is_explained_with_its_example(run):
    lines = run("rules Orphan-Result").stdout.splitlines()
    assert lines[:2] == ["orphan-result", RULES["orphan-result"].meaning]
    assert lines[3:5] == ["Severity: error", "Dialects: all"]
    assert lines[-3] == "Example on openai-responses (- bad, + good):"
    assert [line[:9] for line in lines[-2:]] == ["- request", "+ request"]
    assert str(run("rules zzz").exception) == "unknown rule 'zzz'; `inspector rules` lists them"


def test_each_limit_is_given_with_its_source(run):
    def tool_limit(profile):
        lines = run(f"rules --limits {profile}").stdout.splitlines()
        return " ".join(lines[lines.index("gemini") + 1].split())

    Path("mine").write_text("[limits.gemini]\ntools = 7\n")
    assert tool_limit("current").startswith("tools 512 documented, 20")
    assert tool_limit("conservative") == "tools 64 widely taught"
    assert tool_limit("mine") == "tools 7 your file"


def test_the_page_has_the_limits_and_each_rule(run):
    page = run("rules --format markdown").stdout
    assert page.startswith("# Rules\n")
    assert "\n## Limits\n\n| Limit | Dialects | current | conservative |" in page
    assert (page.count("\n## "), page.count("\n### ")) == (len(GROUPS) + 1, len(RULES))
    assert page.count("\n- Severity: ") == page.count("\n```diff\n") == len(RULES)
