from poolfit.controller.informer.lag import Lag


def asked(*questions):
    lag = Lag()
    for now, version in questions:
        lag.ask(now)
        lag.answer(version)
    return lag


def test_it_is_the_age_of_the_oldest_answer_that_the_watch_has_not_reached():
    lag = asked((0, 100), (10, 200), (20, 300))
    seconds = {}
    for version in (99, 100, 250, 300):
        lag.reach(version)
        seconds[version] = lag.seconds(25)
    assert seconds == {99: 25, 100: 15, 250: 5, 300: 0}


def test_it_grows_for_as_long_as_the_server_gives_no_answer():
    lag = Lag()
    for now in (0, 10, 20):
        lag.ask(now)
        lag.reach(now)
    assert lag.seconds(25) == 25
    lag.answer(20)
    assert lag.seconds(25) == 0


def test_after_a_restore_it_goes_on_from_the_oldest_question_and_forgets_the_old_answers():
    lag = asked((0, 1000), (10, 2000))
    lag.start_over()
    lag.reach(50)
    assert lag.seconds(30) == 30
    lag.ask(30)
    lag.answer(50)
    assert lag.seconds(30) == 0
