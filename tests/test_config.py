import pytest

from inbound.settings.load import load
from tests.office import inbound


def test_each_layer_overrides_the_one_below(office, monkeypatch):
    office.config["secrets_dir"] = "secrets"
    office.workday["client_secret"] = "file"
    (office.folder / "secrets").mkdir()
    office.save()

    def secret(*overrides):
        return load(office.path, overrides).workday.client_secret.get_secret_value()

    assert secret() == "file"
    (office.folder / "secrets/workday__client_secret").write_text("folder\n")
    assert secret() == "folder"
    (office.folder / "inbound.env").write_text("OTHER=1\nINBOUND_WORKDAY__CLIENT_SECRET=1.50\n")
    assert secret() == "1.50"
    (office.folder / "inbound.env").write_text("INBOUND_WORKDAY__CLIENT_SECRET=a${HOME}b\n")
    assert secret() == "a${HOME}b"
    monkeypatch.setenv("INBOUND_WORKDAY__CLIENT_SECRET", "true")
    assert secret() == "true"
    assert secret("workday.client_secret=007") == "007"


def test_a_variable_reaches_a_feed_whatever_its_spelling(office, monkeypatch):
    office.config["feeds"] = {"UK-pay": office.feed}
    office.save()
    monkeypatch.setenv("INBOUND_FEEDS__UK_PAY__SOURCE__SETTLE", "2m")

    assert load(office.path).feeds["UK-pay"].source.settle == 120


def test_paths_start_at_the_config_and_the_variable_finds_it(office, monkeypatch):
    office.source["folders"] = "inbox"
    office.drop_slips(1)
    office.save()
    monkeypatch.setenv("INBOUND_CONFIG", str(office.path))

    assert inbound("run", "--json").counts["delivered"] == 1
    assert (office.folder / "inbound.state").is_dir()


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        (
            "feeds.pay.source.recursiv=true",
            "feeds.pay.source.recursiv: unknown key. Did you mean `recursive`?",
        ),
        ("stat_dir=x", "Did you mean `state_dir`?"),
        ("workday.clientsecret=hunter2", "Did you mean `client_secret`?"),
        ("workday.url=http://wd.example", "plain http is only for loopback"),
        ("workday.timeout=soon", "a number and a unit"),
        ("feeds.pay.lookup.kind=ldap", "`kind` must be one of"),
        ("feeds.pay.pattern={name}.pdf", "needs {id}"),
        ("feeds.pay.pattern={{ id }}.pdf", "single braces"),
        ("feeds.pay.id_format=[0-9", "not a regular expression"),
        ("feeds.pay.deliver.category={{ type", "not a valid template"),
        ("feeds.pay.deliver.category={type}", "write {{ type }}"),
        ("feeds.pay.deliver.category={{ typ }}", "uses `typ`"),
        ("workday.refresh_token=", "INBOUND_WORKDAY__REFRESH_TOKEN"),
    ],
)
def test_a_mistake_is_named(office, setting, said):
    result = office("run", "--set", setting)

    assert (result.status, result.out) == (2, "")
    assert said in result.err
    assert "hunter2" not in result.err


def test_a_missing_config_and_an_unknown_feed_are_usage_errors(office, tmp_path):
    assert inbound("run", "--config", tmp_path / "none.toml").status == 2
    assert "It has: pay" in office("run", "pai").err
