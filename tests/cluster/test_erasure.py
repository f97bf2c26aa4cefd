"""An erasure reaches the rows that a hub keeps in Cassandra."""

from contextlib import closing

from fogward.store import copies
from fogward.store.shipment import Rows
from tests.hub.test_recovery import checked
from tests.hub.test_sync import ward
from tests.syncing import rows
from tests.team.erasing import finished
from tests.team.test_erasure import discharge, erase, simple


def test_the_rows_go_and_a_late_batch_brings_none_back(hub_data, district):
    clinic = district.clinic()
    (patient, _), _ = simple(clinic), ward(clinic)
    discharge(clinic, patient)
    before = district.synced(clinic)
    erase(district.hub, patient).raise_for_status()
    finished(district.hub, patient)
    assert checked(district, clinic) == (0, 0)
    district.hub.stop()
    with closing(copies.open_copy(district.copy_of(clinic))) as copy:
        copy.take(Rows([], before, [], []), 0)
    left = rows(district.copy_of(clinic))
    assert (len(left["readings"]), len(left["chunks"])) == (5, 5)
