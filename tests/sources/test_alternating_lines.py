import pytest

from hanying.pipeline.errors import HanyingError
from support.corpora import PAIRS, read, read_rows, save

LINES = "".join(f"{zh}\n{en}\n" for zh, en in PAIRS)


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{en}\n{zh}\n" for zh, en in PAIRS),
        "".join(f"{zh}\n{en}\n\n" for zh, en in PAIRS),
        "".join(f"{n}.\n{zh}\n{en}\n" for n, (zh, en) in enumerate(PAIRS)),
        LINES.replace("\n", "\n\n"),
        f"Lesson one\n\n{LINES}",
        f"第一课\n{LINES}",
        f"Lesson one\n\n{LINES}\n完\n",
    ],
)
def test_layouts(tmp_path, text):
    assert read(*save(tmp_path, {"zh-en.txt": text})) == PAIRS


def test_a_missing_line_shifts_nothing(tmp_path):
    rows = read_rows(*save(tmp_path, {"a.txt": f"{LINES}孤单\n{LINES}"}))
    assert rows.drop_nulls("problem")["line"].to_list() == [7]
    assert rows.drop_nulls("en").select("zh", "en").rows() == PAIRS * 2


def test_an_odd_line_at_either_end_is_ambiguous(tmp_path):
    with pytest.raises(HanyingError, match="odd number of lines"):
        read(*save(tmp_path, {"a.txt": f"Lesson one\n{LINES}"}))
