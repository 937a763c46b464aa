import random

import pytest

from hanying.pipeline.errors import HanyingError
from support.corpora import PAIRS, read, read_rows, save


def srt(*cues):
    def time(seconds):
        return f"00:{int(seconds // 60):02d}:{seconds % 60:06.3f}".replace(".", ",")

    return "".join(f"{n}\n{time(start)} --> {time(end)}\n{text}\n\n" for n, (start, end, text) in enumerate(cues, 1))


def ass(*events):
    lines = (f"{kind}: 0,0:00:0{start}.00,0:00:0{start}.90,Default,,0,0,0,,{text}\n" for kind, start, text in events)
    return "[Script Info]\n\n[Events]\n" + "".join(lines)


def test_styles_and_wrapping_are_undone(tmp_path):
    text = srt(
        (1, 2, '<font color="red">Hello, nice\nto meet you.</font>\n{\\an8}<i>你好，很高兴\n认识你。</i>'),
        (3, 4, "别\n走吧\nNo. Let's go"),
    )
    rows = read_rows(*save(tmp_path, {"a.srt": text}))
    assert rows.select("line", "zh", "en").rows() == [(2, *PAIRS[0]), (9, "别 走吧", "No. Let's go")]


def test_webvtt_without_its_notes_and_cue_names(tmp_path):
    text = (
        "WEBVTT\n\nfirst\n00:01.000 --> 00:02.000 align:start\n<v Li>研发\nR&amp;D\n\nNOTE check this\n\n"
        "second\n00:03.000 --> 00:04.000\n走吧\n<00:00:03.100>Let's <00:00:03.500>go\n"
    )
    assert read(*save(tmp_path, {"a.vtt": text})) == [("研发", "R&D"), ("走吧", "Let's go")]


def test_ass_with_events_for_each_language(tmp_path):
    events = [("Dialogue", n, f"{{\\fs14}}{pair[side]}") for side in (0, 1) for n, pair in enumerate(PAIRS)]
    text = ass(("Comment", 0, "别管"), ("Dialogue", 1, "{\\p1}m 0 0 l 9 9"), *events)
    assert read(*save(tmp_path, {"a.ass": text})) == PAIRS


def test_a_sentence_that_one_file_cuts_in_two(tmp_path):
    files = {
        "a.chs.srt": srt((0, 0.9, "字幕组"), (1, 5, PAIRS[0][0]), (5, 7, PAIRS[1][0])),
        "a.cht.srt": srt((1, 5, "繁體")),
        "a.eng.srt": srt((1.1, 2, "Hello,"), (2, 5.2, "nice to meet you."), (5.2, 7.1, PAIRS[1][1]), (9, 10, "[wind]")),
    }
    save(tmp_path, files)
    assert read(tmp_path) == PAIRS[:2]


@pytest.mark.parametrize("delay", [0, 0.2, 3, -7.5])
def test_a_constant_delay_is_allowed_for(tmp_path, delay):
    chance, times = random.Random(0), [10]
    for _ in range(60):
        times.append(times[-1] + chance.uniform(1, 4))
    files = {
        f"a.{tag}.srt": srt(*((times[n] + late, times[n + 1] + late, f"{word} {n}") for n in range(60)))
        for tag, word, late in [("zh", "句", 0), ("en", "Line", delay)]
    }
    assert read(*save(tmp_path, files)) == [(f"句 {n}", f"Line {n}") for n in range(60)]


def test_files_of_two_different_films_are_refused(tmp_path):
    def film(word, seed):
        chance, times = random.Random(seed), [0]
        for _ in range(200):
            times.append(times[-1] + chance.uniform(1, 4))
        return srt(*((times[n], times[n + 1] - 0.1, word) for n in range(200)))

    with pytest.raises(HanyingError, match="few times in common"):
        read(*save(tmp_path, {"a.zh.srt": film("句", 1), "a.en.srt": film("Line", 2)}))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.srt": srt((1, 2, "你好"))}, "has one language, Chinese"),
        ({"a.srt": "Nothing here\n"}, "holds no subtitles"),
        ({"a.srt": srt((1, 2, "好\nGood"), (3, 4, "走\nGo")).replace("00:00:04,000", "soon")}, "line 7: these are not"),
        ({"a.ass": ass(("Dialogue", "x", "好"))}, "not valid ASS"),
        ({"a.zh.srt": srt((1, 2, "好")), "a.en.srt": srt((50, 52, "Good"))}, "few times in common"),
    ],
)
@pytest.mark.filterwarnings("ignore:Possible missed subtitle")
def test_what_cannot_be_paired_says_why(tmp_path, files, message):
    with pytest.raises(HanyingError, match=message):
        read(*save(tmp_path, files))
