"""Whatever a study file holds, it is accepted or refused with a message."""

import tomllib

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from gapfit import InputError
from gapfit.api.studies import adjusted_study
from gapfit.study.files import RECIPES, as_toml, read_study

WORDS = st.sampled_from(["", "mean", "mice+single", "forest", "stack", "mar", "best", "m", "trees", "\0", "../x", "+"])
SCALARS = st.booleans() | st.sampled_from([-1, 0, 1, 2, 7, 2**62]) | st.floats() | WORDS | st.dates()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("studies") / "study.toml"


@pytest.fixture(scope="module")
def resolved():
    """Each recipe with all its keys written out."""
    from gapfit.study.entries import with_defaults

    return [as_toml(with_defaults(read_study(name))) for name in sorted(RECIPES)]


def places(table):
    for key in table if isinstance(table, dict) else range(len(table)) if isinstance(table, list) else []:
        yield table, key
        yield from places(table[key])


def accepted_or_refused(path):
    try:
        study = adjusted_study(path, None, None, None)
    except InputError:
        return
    path.write_text(as_toml(study), encoding="utf-8")
    assert read_study(path).arms.keys() == study.arms.keys()


@settings(max_examples=150)
@given(st.data())
def test_any_value_at_any_key(path, resolved, data):
    table = tomllib.loads(resolved[data.draw(st.integers(0, len(resolved) - 1))])
    every = list(places(table))
    owner, key = every[data.draw(st.randoms(use_true_random=True)).randrange(len(every))]
    owner[key] = data.draw(VALUES)
    path.write_text(tomli_w.dumps(table), encoding="utf-8")
    accepted_or_refused(path)


@given(st.sampled_from(sorted(RECIPES)), st.floats(0, 1), st.binary(max_size=3), st.sampled_from([0, 1, 30, 10**6]))
def test_any_bytes_changed_or_cut(path, name, share, inserted, cut):
    text = RECIPES[name].read_bytes()
    place = int(share * len(text))
    path.write_bytes(text[:place] + inserted + text[place + cut :])
    accepted_or_refused(path)


@pytest.mark.parametrize(
    ("text", "message"), [("arms.a.sweep.metas = 1", "Did you mean 'meta'"), ("int = 1", "There is no key 'int'")]
)
def test_an_unknown_key_is_named(path, text, message):
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        read_study(path)


@pytest.mark.parametrize("text", ["a = " + "[" * 5000, "seed = " + "9" * 5000, "#" * 2_000_000], ids=range(3))
def test_a_file_past_the_parsers_reach_is_refused(path, text):
    path.write_text(text)
    with pytest.raises(InputError, match="Study file"):
        read_study(path)
