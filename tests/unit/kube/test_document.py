from poolfit.kube.kubeconfig.document import decode


def test_a_tab_beside_a_value_is_white_space():
    assert decode(b"token:\tabc\t\nas: jo\n") == {"token": "abc", "as": "jo"}
