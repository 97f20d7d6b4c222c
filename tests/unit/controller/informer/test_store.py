import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolfit.cluster.kinds import DAEMON_SET, KINDS
from poolfit.controller.informer.store import StartOver, Store
from poolfit.kube.client import Page
from poolfit.kube.errors import ApiError
from tests.builders import cluster_of, daemon_set, pool


def at(version, name, cpu="1"):
    manifest = daemon_set(name, requests={"cpu": cpu})
    manifest["metadata"]["resourceVersion"] = str(version)
    return manifest


class Subject:
    def __init__(self, *listed):
        self.cluster = cluster_of(pool(name="p"))
        self.store = Store(KINDS["DaemonSet"], self.cluster, lambda: None)
        for manifest in listed:
            self.store.observe(manifest)

    def compare(self, *steps, position=0):
        """Each step is a page, or something that happens between pages."""

        async def pages():
            for step in steps:
                if isinstance(step, Page):
                    yield step
                else:
                    step()

        asyncio.run(self.store.compare(pages(), position))

    def event(self, manifest, deleted=False):
        return lambda: self.store.observe(manifest, deleted=deleted)

    def cores(self):
        return {
            daemon.key.partition("/")[2]: daemon.footprint["cpu"] // 1000
            for daemon in self.cluster.pool_view("p").daemons
        }


def test_a_list_drops_what_is_gone_and_awaits_what_has_yet_to_arrive():
    subject = Subject(at(1, "gone"), at(2, "changed"))
    subject.compare(Page([at(15, "changed")], 20), Page([at(16, "new")], 20))
    subject.event(at(14, "changed", "2"))()
    assert (subject.cores(), subject.store.awaited) == (
        {"changed": 2},
        {"default/changed": 15, "default/new": 16},
    )
    subject.event(at(15, "changed", "3"))()
    subject.event(at(21, "new"), deleted=True)()
    assert (subject.cores(), subject.store.awaited) == ({"changed": 3}, {})


def test_what_an_older_list_delivers_late_is_dropped_if_this_one_lacks_it():
    subject = Subject()
    subject.compare(Page([at(1, "stays")], 20), subject.event(at(2, "during")), Page([], 20))
    for late in (at(1, "stays"), at(3, "after"), at(21, "created")):
        subject.event(late)()
    assert subject.cores() == {"stays": 1, "created": 1}


def test_events_during_a_list_win_over_its_older_snapshot():
    subject = Subject(at(1, "deleted"), at(2, "edited"))
    subject.compare(
        subject.event(at(21, "deleted"), deleted=True),
        Page([], 20),
        subject.event(at(22, "created")),
        subject.event(at(23, "edited", "3")),
        Page([at(1, "deleted"), at(15, "edited", "2")], 20),
    )
    assert (subject.cores(), subject.store.awaited) == ({"created": 1, "edited": 3}, {})


@pytest.mark.parametrize(
    ("listed", "version"),
    [([at(3, "a")], 20), ([at(8, "a"), at(9, "b")], 20), ([at(8, "a")], 9)],
    ids=["an edit is undone", "an object that no event has brought", "the versions have gone back"],
)
def test_a_list_of_another_history_is_noticed(listed, version):
    with pytest.raises(StartOver):
        Subject(at(8, "a")).compare(Page(listed, version), position=10)


def test_a_late_deletion_does_not_remove_the_successor_of_the_same_name():
    subject = Subject(at(1, "agent"))
    subject.event(at(12, "agent", "2"))()
    subject.event(at(11, "agent"), deleted=True)()
    assert subject.cores() == {"agent": 2}


def test_a_list_that_fails_drops_nothing():
    def expire():
        raise ApiError(410, "the continue token has expired")

    subject = Subject(at(1, "a"), at(2, "b"))
    with pytest.raises(ApiError):
        subject.compare(Page([at(1, "a")], 20), expire)
    assert subject.cores() == {"a": 1, "b": 1}


def test_an_unreadable_object_is_logged_once_and_the_rest_go_on(caplog):
    subject = Subject(at(1, "odd", "1e400"), at(2, "fine"))
    subject.event(at(11, "odd", "1e400"))()
    assert (subject.cores(), caplog.text.count("DaemonSet/default/odd")) == ({"fine": 1}, 1)
    subject.event(at(12, "odd"))()
    assert (subject.cores(), subject.cluster.unreadable[DAEMON_SET]) == ({"fine": 1, "odd": 1}, {})


def test_after_starting_over_an_object_whose_version_was_reused_is_read_again():
    subject = Subject(at(8, "a", "2"), at(30, "lost"))
    subject.store.forget_versions()
    subject.compare(Page([at(8, "a")], 9))
    assert subject.store.awaited == {"default/a": 8}
    subject.event(at(8, "a", "3"))()
    assert subject.cores() == {"a": 3}


def test_the_late_answer_to_a_write_does_not_bring_a_deleted_object_back():
    subject = Subject(at(1, "a"))
    deletion, answer = subject.event(at(22, "a"), deleted=True), subject.event(at(21, "a"))
    subject.compare(deletion, answer, Page([at(1, "a")], 20))
    assert subject.cores() == {}
    answer()
    assert subject.cores() == {}


@given(st.lists(st.tuples(st.sampled_from("ab"), st.booleans()), min_size=1, max_size=8), st.randoms())
def test_however_events_answers_and_a_list_race_the_store_ends_as_the_cluster_is(changes, rng):
    history, states = [], [{}]
    for version, (name, is_deleted) in enumerate(changes, start=11):
        manifest, state = at(version, name, str(version)), dict(states[-1])
        is_deleted &= name in state
        state.pop(name) if is_deleted else state.update({name: manifest})
        history.append((manifest, is_deleted))
        states.append(state)
    subject, listed_at = Subject(), rng.randrange(len(states))
    steps = [subject.event(*change) for change in history]
    for position, (manifest, is_deleted) in enumerate(history):
        if not is_deleted:  # our own write, whose answer may come at any time after it was made
            steps.insert(rng.randint(position, len(steps)), subject.event(manifest))
    start = rng.randint(0, listed_at)  # a list is never older than what was seen before it began
    end = rng.randint(start, len(steps))
    during = steps[start:end]
    for page in [Page([manifest], 10 + listed_at) for manifest in states[listed_at].values()] or [
        Page([], 10 + listed_at)
    ]:
        during.insert(rng.randint(0, len(during)), page)
    for step in steps[:start]:
        step()
    subject.compare(*during)
    for step in steps[end:]:
        step()
    assert subject.cores() == {name: int(m["metadata"]["resourceVersion"]) for name, m in states[-1].items()}
    assert subject.store.awaited == {}
