"""The pages as a reader meets them, in headless Chromium."""

import shutil
from dataclasses import replace

import pytest

OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
TEXT_OUTSIDE_FIGURE = """[...document.querySelectorAll('text')].filter(text => {
    const box = text.getBoundingClientRect(), frame = document.documentElement.getBoundingClientRect();
    return box.width && (box.left < -1 || box.top < -1 || box.right > frame.right + 1
        || box.bottom > frame.bottom + 1);
}).map(text => text.textContent)"""


def test_the_page_stands_alone_and_fits_desktop_and_phone(tab, any_report, tmp_path):
    alone = tmp_path / "report.html"
    shutil.copy(any_report.page, alone)
    requests, messages = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: messages.append(message.text))
    tab.goto(alone.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
    assert messages == []
    assert tab.locator("script").count() == 0
    shown = tab.evaluate("[...document.images].map(image => image.naturalWidth > 0 && image.alt !== '')")
    assert shown == [True] * len(list(any_report.folder.glob("figures/*.svg")))
    assert tab.evaluate("[...document.links].filter(a => !document.querySelector(a.hash)).length") == 0
    for width in (1280, 800, 360):
        tab.set_viewport_size({"width": width, "height": 720})
        assert tab.evaluate(OVERFLOW) == 0


@pytest.mark.parametrize("case", ["heart", "pbc", "crowded"])
def test_the_first_screen_holds_the_whole_answer(tab, report, case):
    made = report(case)
    verdict, scores = made.analysis.verdict, made.analysis.performance.set_index("metric")
    tab.goto(made.page.as_uri())
    expected = {
        "headline": verdict.headline,
        "ties": verdict.tie_summary,
        "patients": str(made.audit.patients),
        "events": str(made.audit.events),
        "auroc": "{estimate:.3f} {low:.3f} to {high:.3f}".format(**scores.loc["auroc"]),
        "slope": "{estimate:.2f} {low:.2f} to {high:.2f}".format(**scores.loc["slope"]),
        "left-out": {"heart": "2 columns: id, dataset. No rows.", "pbc": "1 column: id.", "crowded": "21 columns: "}[
            case
        ],
        "validation": "internal validation",
    }
    for name, text in expected.items():
        item = tab.locator(f"#{name}")
        box = item.bounding_box()
        assert text in " ".join(item.inner_text().split())
        assert box["y"] + box["height"] <= 720, name


def test_the_first_screen_has_room_for_every_remark_at_once(tab, report, tmp_path):
    made = report("crowded")
    caution = " ".join([made.analysis.verdict.caution] * 4)
    verdict = replace(report("heart").analysis.verdict, caution=caution)
    assert caution.strip()
    assert verdict.why_simpler
    tab.goto(made.write(tmp_path, **made.inputs | {"analysis": replace(made.analysis, verdict=verdict)}).as_uri())
    box = tab.locator("#summary").bounding_box()
    assert box["y"] + box["height"] <= 720


def test_names_that_look_like_markup_stay_text(tab, report, odd_names):
    tab.goto(report("crowded").page.as_uri())
    assert tab.locator(".injected").count() == 0
    assert set(odd_names) <= set(tab.locator("#strengths td.column").all_text_contents())
    assert odd_names[0] in tab.locator("#failures + ul").text_content()


def test_no_label_is_cut_off(tab, report):
    for figure in report("crowded").folder.glob("figures/*.svg"):
        tab.goto(figure.as_uri())
        assert tab.locator("text").count() > 0
        assert tab.evaluate(TEXT_OUTSIDE_FIGURE) == [], figure.name


def test_the_page_prints_with_every_table_whole(tab, report):
    tab.goto(report("heart").page.as_uri())
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 680, "height": 1000})  # A4 within its margins
    assert tab.evaluate(OVERFLOW) == 0
    assert 3 <= tab.pdf(format="A4").count(b"/Type /Page\n") <= 8
