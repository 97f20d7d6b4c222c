from poolfit.controller.informer.pacing import Pacer


class Clock:
    now = 0

    def __call__(self):
        return self.now


def seconds_held(pacer, clock, seconds):
    """During one analysis that takes so long."""
    held = 0
    with pacer.holding():
        for _ in range(seconds):
            held += pacer.is_holding
            clock.now += 1
    assert not pacer.is_holding
    return held


def test_a_hold_ends_with_the_analysis_or_at_its_limit():
    clock = Clock()
    pacer = Pacer(10, clock)
    assert seconds_held(pacer, clock, 3) == 3
    clock.now += 1000
    assert seconds_held(pacer, clock, 25) == 10


def test_analyses_that_follow_each_other_leave_events_half_of_the_time():
    clock = Clock()
    pacer = Pacer(10, clock)
    held = sum(seconds_held(pacer, clock, 4) for _ in range(100))
    assert 195 <= held <= 210
