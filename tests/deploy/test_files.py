import re
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from hushwire.telemetry.catalogue import CATALOGUE
from tests.deploy import files
from tests.deploy.files import DEPLOY, ROOT, program, run


def test_compose_publishes_only_on_loopback_and_keeps_the_trainer_under_a_profile():
    services = files.compose_services()
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert [name for name, service in services.items() if "profiles" in service] == ["trainer"]
    for name in ("worker", "prometheus", "grafana"):
        bound = [mount for mount in services[name]["volumes"] if mount["type"] == "bind"]
        assert bound and all(Path(mount["source"]).is_dir() for mount in bound)


@pytest.mark.parametrize("version", ["1.31", "1.37"])
def test_manifests_pass_the_strict_schemas_of_kubernetes(version):
    for manifest in files.manifests():
        assert kubernetes_validate.validate(manifest, version, strict=True) == version
    misspelt = files.manifest("Deployment")
    misspelt["spec"]["template"]["spec"]["containers"][0]["livenesProbe"] = {}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, version, strict=True)


def test_manifests_name_things_that_exist():
    names = {(each["kind"], each["metadata"]["name"]) for each in files.manifests()}
    for pod in map(files.pod, ("Deployment", "CronJob")):
        for volume in pod["volumes"]:
            if claim := volume.get("persistentVolumeClaim"):
                assert ("PersistentVolumeClaim", claim["claimName"]) in names
            elif config := volume.get("configMap"):
                assert ("ConfigMap", config["name"]) in names
        for container in pod["containers"] + pod.get("initContainers", []):
            mounted = {mount["name"] for mount in container["volumeMounts"]}
            assert mounted <= {volume["name"] for volume in pod["volumes"]}
    scaler = files.manifest("HorizontalPodAutoscaler")["spec"]
    assert (scaler["scaleTargetRef"]["kind"], scaler["scaleTargetRef"]["name"]) in names
    assert scaler["metrics"][0]["pods"]["metric"]["name"] in CATALOGUE


def test_each_alert_fires_and_stays_quiet():
    folder = DEPLOY / "prometheus"
    run(program("promtool"), "check", "config", folder / "prometheus.yml")
    run(program("promtool"), "test", "rules", folder / "alerts.test.yml")
    tests = yaml.safe_load((folder / "alerts.test.yml").read_text())["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {(case["alertname"], bool(case["exp_alerts"])) for case in cases} == {
        (rule["alert"], fires) for rule in files.alerts() for fires in (True, False)
    }


def test_each_alert_has_a_runbook_entry():
    entries = re.findall(r"^## (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert [(rule["alert"], rule["annotations"]["runbook"]) for rule in files.alerts()] == [
        (entry, f"docs/runbook.md#{entry.lower()}") for entry in entries
    ]


def test_the_manual_lists_exactly_the_catalogue():
    page = (ROOT / "docs/metrics.md").read_text()
    assert re.findall(r"^\| `(hushwire_\w+)` \| (\w+) \|(.*?)\| (.*) \|$", page, re.MULTILINE) == [
        (m.name, m.kind, f" {', '.join(f'`{label}`' for label in m.labels)} ", m.help)
        for m in CATALOGUE.values()
    ]
