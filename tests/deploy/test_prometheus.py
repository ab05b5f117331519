"""A real Prometheus, with our configuration, scraping a real worker under load."""

import math
import re
import subprocess
from contextlib import closing
from string import Template

import httpx
import yaml

from hushwire.bundle.bundle import SHIPPED
from hushwire.sandbox.broker import free_port
from hushwire.sandbox.feed import SAMPLES
from tests.deploy.files import DEPLOY, alerts, dashboard, program, run
from tests.stream.rig import Rig, comment, eventually


class Prometheus:
    def __init__(self, folder, target):
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
        config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
        config["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        address = f"127.0.0.1:{free_port()}"
        self._client = httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=30)
        command = [program("prometheus"), f"--web.listen-address={address}", "--log.level=error"]
        self._process = subprocess.Popen([*command, "--config.file=prometheus.yml"], cwd=folder)

    def ready(self):
        try:
            return self._client.get("/-/ready").is_success
        except httpx.ConnectError:
            assert self._process.poll() is None
            return False

    def get(self, path, **parameters):
        reply = self._client.get(f"/api/v1/{path}", params=parameters).json()
        assert reply["status"] == "success" and "warnings" not in reply, (parameters, reply)
        return reply["data"]

    def values(self, query):
        return [float(each["value"][1]) for each in self.get("query", query=query)["result"]]

    def close(self):
        self._process.kill()
        self._process.wait()


def test_every_panel_has_data_and_every_alert_can_be_evaluated(broker, tmp_path):
    program("prometheus")
    (config := tmp_path / "hushwire.toml").write_text("[policy.remove]\ntoxic = 0.6")
    live = {"shadow_bundle": SHIPPED, "poll_seconds": 0.1, "brake_share": 0.01}
    traffic = [*(comment(n, text) for n, text in enumerate(SAMPLES * 10)), b"not JSON"]
    with closing(Rig(broker.address)) as rig:
        worker = rig.launch("run", "--config", config, model={"preset": "balanced"}, live=live)
        with closing(Prometheus(tmp_path, f"127.0.0.1:{worker.port}")) as prometheus:
            eventually(lambda: prometheus.ready() and worker.get("/readyz")[0] == 200, 120)

            def under_load(query):
                rig.flood(traffic, 1)
                return any(prometheus.values(query))

            for sign in (
                "hushwire_score_drift",
                "increase(hushwire_shadow_score_gap_count[1m])",
                'ALERTS{alertname="HushwireBrakeEngaged", alertstate="firing"}',
            ):
                eventually(lambda sign=sign: under_load(sign))
            check_dashboard(prometheus)
            check_alerts(prometheus)
        run(program("promtool"), "check", "metrics", input=worker.get("/metrics")[1])


def check_dashboard(prometheus):
    variables = {"__rate_interval": "1m", "__range": "30m"}
    for variable in dashboard()["templating"]["list"]:
        if variable["type"] == "query":
            metric, label = re.fullmatch(
                r"label_values\((\w+), (\w+)\)", variable["query"]
            ).groups()
            choices = prometheus.get(f"label/{label}/values", **{"match[]": metric})
            chosen = variable["current"]["value"]
            assert choices and chosen in ("$__all", *choices)
            variables[variable["name"]] = "|".join(choices) if chosen == "$__all" else chosen
    panels = [panel for panel in dashboard()["panels"] if panel["type"] != "row"]
    for panel in panels:
        assert panel["targets"]
        for target in panel["targets"]:
            values = prometheus.values(Template(target["expr"]).substitute(variables))
            assert values and all(map(math.isfinite, values)), (panel["title"], target["expr"])
    print(len(panels), "panels,", sum(len(panel["targets"]) for panel in panels), "queries")


def check_alerts(prometheus):
    for rule in alerts():
        prometheus.values(rule["expr"])
        # A misspelt name is no error to Prometheus: its alert would merely never fire.
        selectors = re.findall(r"\b(?:hushwire_\w+|up\b)(?:\{[^}]*\})?", rule["expr"])
        assert selectors and all(map(prometheus.values, selectors)), rule["alert"]
    [group] = prometheus.get("rules")["groups"]
    assert [rule["health"] for rule in group["rules"]] == ["ok"] * len(alerts())
