"""The files in config/, checked by the programs that read them."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import httpx2

from inbound.schedule import Cron
from tests.office import inbound
from tests.programs import need
from tests.test_metrics import serving

ROOT = Path(__file__).parents[1]
CONFIG = ROOT / "config"
RULES = CONFIG / "prometheus-rules.yml"
PROGRAM = "/opt/inbound/bin/inbound"


def check(*command, stdin=""):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_systemd_accepts_the_units(tmp_path):
    units = [tmp_path / path.name for path in (*CONFIG.glob("*.service"), *CONFIG.glob("*.timer"))]
    for unit in units:  # it wants the program to exist
        unit.write_text((CONFIG / unit.name).read_text().replace(PROGRAM, sys.executable))
    assert len(units) == 3
    # An unknown key is only a warning.
    assert "inbound" not in check(need("systemd-analyze", "systemd"), "verify", *units)


def test_the_units_name_real_commands():
    for unit in CONFIG.glob("*.service"):
        (arguments,) = re.findall(f"^ExecStart={PROGRAM} (.*)", unit.read_text(), re.M)
        assert inbound(*arguments.split(), "--help").status == 0


def test_the_crontab_line_delivers_in_silence(office):
    when, _, command = (CONFIG / "crontab").read_text().splitlines()[-1].partition(PROGRAM)
    assert Cron(when.strip(), "UTC").next_after(0) == 15 * 60
    command = command.replace("/etc/inbound", str(office.folder))
    office.drop_slips(1)
    office.save()
    result = inbound(*shlex.split(command.replace("/var/lib/inbound", str(office.state))))
    assert (result.status, result.out, result.err) == (0, "", "")
    office.assert_each_arrived_once()


def test_the_rules_and_the_docs_name_only_metrics_that_exist(office):
    promtool = need("promtool", "prometheus")
    with serving(office) as (_, _, url):
        page = httpx2.get(f"{url}/metrics").text
    check(promtool, "check", "rules", RULES)
    check(promtool, "check", "metrics", stdin=page)
    served, ruled, documented = (
        set(re.findall(r"\binbound_\w+", text))
        for text in (page, RULES.read_text(), (ROOT / "docs/deployment.md").read_text())
    )
    assert ruled
    assert ruled <= served
    assert documented == set(re.findall(r"# TYPE (inbound_\w+)", page))


def test_only_a_feed_that_is_still_failing_fires(tmp_path):
    series = {
        'inbound_last_event_status{feed="down",status="failed"}': "1+0x60",
        'inbound_last_success_timestamp_seconds{feed="down"}': "0+0x60",
        'inbound_last_event_status{feed="back",status="failed"}': "1+0x60",
        'inbound_last_success_timestamp_seconds{feed="back"}': "0+60x60",
    }
    firing = {
        "exp_labels": {"feed": "down", "status": "failed", "severity": "critical"},
        "exp_annotations": {"summary": "down is failing. `inbound show` says why."},
    }
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "alert_rule_test": [
            {"eval_time": "45m", "alertname": "InboundFeedFailing", "exp_alerts": [firing]}
        ],
    }
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [case]}))
    check(need("promtool", "prometheus"), "test", "rules", tmp_path / "test.yml")
