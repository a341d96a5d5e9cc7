import json
import random
import threading
from contextlib import closing

import pytest
from pydantic import ValidationError

from inbound.errors import LookupFailed, UsageError
from inbound.lookups import Wanted
from inbound.lookups.roster import RosterLookup
from inbound.lookups.wql import WqlLookup
from inbound.settings.lookup import RosterSettings, WqlSettings
from inbound.settings.workday import WorkdaySettings
from inbound.templates import Map
from inbound.workday.tenant import Session, Tenant
from inbound.workday.wql import filled
from tests.servers.tenant import Worker
from tests.servers.tenant.wql_grammar import Parser

ALL = "SELECT employeeID FROM allWorkers"


@pytest.fixture
def lookup(tenant):
    def make(required=("employeeID",), params=None, **settings):
        wanted = Wanted(required, ("workdayID", "fullName"), params or {})
        return WqlLookup(WqlSettings(kind="wql", **settings), wanted, session)

    with closing(Tenant(WorkdaySettings(**tenant.workday))) as workday:
        session = Session(workday, threading.Event())
        yield make


def ids(rows):
    return [row["employeeID"] for row in rows]


def test_the_default_query(lookup, tenant):
    assert ids(lookup().rows("employeeID", ["21001", "x"])) == ["21001"]
    assert tenant.queries == [
        "SELECT workdayID, employeeID, fullName FROM workersForHCMReporting "
        "(dataSourceFilter = allWorkers) WHERE employeeID IN ('21001','x')"
    ]


def test_the_key_narrows_the_whole_condition_in_every_batch(lookup, tenant):
    query = (
        f"{ALL} where employeeID = {{{{ params.one }}}} OR employeeID IN ('21002', '21003')\n"
        "OR fullName = ') ORDER BY x LIMIT 1' order by employeeID DESC"
    )
    found = lookup(query=query, params={"one": "21001"})
    keys = ["21001", "21002", *map(str, range(21004, 25000))]
    assert ids(found.rows("employeeID", keys)) == ["21002", "21001"]
    assert len(tenant.queries) > 1


@pytest.mark.parametrize(
    "settings",
    [
        {"query": f"{ALL} LIMIT 5"},
        {"query": f"{ALL} GROUP BY employeeID"},
        {"query": f"{ALL} WHERE ON dependents age > 1"},
        {"query": f"{ALL} WHERE fullName = '{'x' * 15_900}'"},
        {"query": "SELECT workdayID AS employeeID FROM allWorkers"},
        {"paths": {"employeeID": "$.worker.id"}},
    ],
)
def test_no_key_is_added_where_that_is_unsafe(lookup, settings):
    assert not lookup(**settings).can_select("employeeID")


@pytest.mark.parametrize("columns", ["fullName", "employeeID AS id", "worker{employeeID}"])
def test_a_key_that_is_not_selected_is_an_error(lookup, columns):
    with pytest.raises(UsageError, match="does not select employeeID"):
        lookup(query=f"SELECT {columns} FROM allWorkers")


def test_a_field_is_only_a_name(lookup):
    with pytest.raises(UsageError, match="not the name of a WQL field"):
        lookup(required=["employeeID FROM allWorkers"])


def test_expected_rows_and_a_sample(lookup):
    few = lookup(expect="employeeID IN {{ params.x | list }}", params={"x": "21001, 21002"})
    assert sorted(ids(few.expected())) == ["21001", "21002"]
    assert len(ids(lookup(expect=True).expected())) == 2000
    assert lookup(query=f"{ALL} ORDER BY employeeID DESC LIMIT 9").sample() == {
        "employeeID": "23000"
    }


def test_paths_give_a_value_a_list_or_nothing(lookup, tenant):
    teams = [{"descriptor": name, "id": name * 32} for name in "ab"]
    tenant.add_worker(Worker("7", "Ada", fields={"teams": teams}))
    paths = {"one": "$.teams[0].descriptor", "all": "$.teams[*].descriptor", "no": "$.teams[5]"}
    (row,) = lookup(paths=paths).rows("employeeID", ["7"])
    assert (row["one"], row["all"], "no" in row) == ("a", ["a", "b"], False)


def test_a_json_roster_with_rows_and_paths(tmp_path):
    people = [{"Person": {"no": n}, "Full Name": "Ada", "grade": n} for n in (1, 2)]
    (path := tmp_path / "r.json").write_text(json.dumps({"a": {"people": people}}))

    def read(key):
        picks = {"rows": "$.a.people[?@.grade > 1]", "paths": {"employeeID": key}}
        settings = RosterSettings(kind="roster", path=path, **picks)
        return list(RosterLookup(settings, Wanted(["employeeID"], ["fullName"])).all_rows())

    assert [(str(r["employeeID"]), r["fullName"]) for r in read("$.Person.no")] == [("2", "Ada")]
    with pytest.raises(LookupFailed, match="finds nothing"):
        read("$.Person.number")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"query": ALL + " WHERE a = 'x{{ params.x }}'"}, "outside quotes"),
        ({"query": ALL + " WHERE a = 'x'{{ params.x }}"}, "whole value"),
        ({"query": ALL + " {% if params.x %} LIMIT 1 {% endif %}"}, "blocks"),
        ({"query": ALL + " WHERE a = {{ id }}"}, "only `params`"),
        ({"query": ALL + " WHERE a = 'x"}, "does not close"),
        ({"expect": "a = 1) OR (b = 2"}, "brackets"),
        ({"expect": "a = 1 LIMIT 1"}, "only a condition"),
        ({"query": f"{ALL} LIMIT 1", "expect": "a = 1"}, "cannot be added"),
        ({"paths": {"x": "a.b"}}, "not a JSONPath"),
    ],
)
def test_mistakes_are_found_in_the_config(settings, said):
    with pytest.raises(ValidationError, match=said):
        WqlSettings(kind="wql", **settings)


@pytest.mark.parametrize(
    ("placeholder", "good", "written", "bad"),
    [
        ("params.x", "a OR b", "'a OR b'", "O'Neil"),
        ("params.x | number", "-1.5", "-1.5", "1 OR a = 1"),
        ("params.x | list", "a, b", "('a', 'b')", ""),
        ("params.x | number | list", "1,2", "(1, 2)", "1,2\n"),
        ("params.x | wid", "a" * 32, "a" * 32, "allWorkers"),
        ("maps.unit[params.x]", "uk", "'GB'", "fr"),
    ],
)
def test_each_kind_of_value_is_checked(placeholder, good, written, bad):
    def fill(value):
        values = {"params": {"x": value}, "maps": {"unit": Map("unit", {"uk": "GB"})}}
        return filled(f"a = {{{{ {placeholder} }}}}", values)

    assert fill(good) == f"a = {written}"
    with pytest.raises(UsageError):
        fill(bad)


def test_no_value_changes_the_structure():
    pick = random.Random(1)
    parts = [*"'\"\\\n\0(),é ", " OR ", "{{ 1 }}", "{%", " LIMIT 1", "a=b", "--"]
    for _ in range(300):
        value = "".join(pick.choices(parts, k=pick.randrange(5)))
        text, values = ALL + " WHERE a = {{ params.x }}", {"params": {"x": value}}
        if set(value) & set("'\"\\\n\0"):
            with pytest.raises(UsageError, match="quote, backslash or control"):
                filled(text, values)
        else:
            query = Parser(filled(text, values)).query()
            assert (query.where, query.limit) == (("OR", [("AND", [("=", "a", [value])])]), None)
