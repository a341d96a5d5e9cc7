import io

import pytest
from PIL import Image

from tests.office import sha256, slip

CHANGE = "Change_Person_Photo"


def image(seed, kind="PNG"):
    Image.new("RGB", (8, 8), (seed % 256, 0, 0)).save(out := io.BytesIO(), kind)
    return out.getvalue()


def photos(tenant):
    return sorted((photo.worker_id, photo.sha256) for photo in tenant.photos)


@pytest.fixture(autouse=True)
def deliver(office):
    office.workday["timeout"] = "1s"
    office.feed |= {"pattern": "{id}_{shot}.{suffix}", "deliver": {"kind": "photo"}}
    return office.feed["deliver"]


def test_each_worker_gets_their_photo_once(office, tenant):
    files = {21001: "JPEG", 21002: "PNG", 21003: "GIF"}
    for worker, kind in files.items():
        office.drop(f"{worker}_a.{kind.lower()}", image(worker, kind))

    assert office.run().counts["delivered"] == 3
    office.drop("21002_again.png", image(21002))
    assert office.run().counts["duplicate"] == 1

    assert photos(tenant) == [(str(n), sha256(image(n, kind))) for n, kind in files.items()]
    assert office("verify", 1).status == 0


def test_other_content_never_reaches_the_tenant(office, tenant):
    office.drop("21001_a.pdf", slip(21001))
    office.drop("21002_a.webp", image(2, "WEBP"))

    office.run()

    assert list(office.fates().values()) == ["not_a_photo"] * 2
    assert not tenant.calls[CHANGE]


def test_add_only_skips_a_worker_who_has_one(office, tenant, deliver):
    deliver["add_only"] = True
    office.drop("21001_a.png", image(1))
    office.run()
    office.drop("21001_b.png", image(2))
    office.drop("21002_a.png", image(3))

    assert office.run().status == 0

    assert office.fates()["21001_b.png"] == "has_photo"
    assert photos(tenant) == [("21001", sha256(image(1))), ("21002", sha256(image(3)))]


def test_add_only_sends_one_of_many_even_if_it_does_not_show_yet(office, tenant, deliver):
    deliver["add_only"] = tenant.hides_documents = True
    for shot in range(6):
        office.drop(f"21001_{'abcdef'[shot]}.png", image(shot))

    counts = office.run().counts

    assert (counts["delivered"], counts["skipped"], len(tenant.photos)) == (1, 5, 1)


def test_add_only_sends_nothing_if_it_may_not_look(office, tenant, deliver):
    deliver["add_only"] = True
    tenant.forbidden_operations = {"Get_Worker_Photos"}
    office.drop("21001_a.png", image(1))

    result = office.run()

    assert "Get_Worker_Photos" in result.err
    assert not tenant.photos


@pytest.mark.parametrize("mishap", ["lose_reply", "lose_request"])
@pytest.mark.parametrize("add_only", [False, True])
def test_silence_ends_in_one_photo(office, tenant, deliver, mishap, add_only):
    deliver["add_only"] = add_only
    tenant.mishap = lambda operation, nth: mishap if (operation, nth) == (CHANGE, 2) else None
    for worker in (21001, 21002):
        office.drop(f"{worker}_a.png", image(worker))

    assert office.run().counts["delivered"] == 2
    assert len(tenant.photos) == 2


def test_a_lost_reply_from_a_tenant_that_re_encodes_is_held(office, tenant):
    def mishap(operation, nth):
        for photo in tenant.photos:
            photo.data = image(1, "JPEG")
        return "lose_reply" if operation == CHANGE else None

    tenant.mishap = mishap
    office.drop("21001_a.png", image(1))

    office.run()
    office.run()

    assert office.fates() == {"21001_a.png": "upload_unknown"}
    assert tenant.calls[CHANGE] == 1
