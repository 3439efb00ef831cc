import json


def test_sarif_has_a_result_at_each_findings_line(citeprobe, draft):
    [run] = json.loads(citeprobe("check", "--offline", "--format", "sarif", "refs.bib").out)["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert places == [{"artifactLocation": {"uri": "refs.bib"}, "region": {"startLine": line}} for line in (3, 7)]
    assert {result["ruleId"] for result in run["results"]} <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert "The record's year: 2001." in run["results"][0]["message"]["text"]
