import pytest

from layerwise.errors import InputError

CLEAN = "name,age,score\nAnn,31,1.5\nBob,4,2.25\nCy,57,3\n"
NAMES = ["name", "age", "score"]
ROWS = [("Ann", 31, 1.5), ("Bob", 4, 2.25), ("Cy", 57, 3.0)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        "\ufeff" + CLEAN,
        "\n\n" + CLEAN + "\n\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN + ",,\n,,\n",
        CLEAN + "\x1a",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("Bob", "  \nBob"),
        CLEAN.replace("Bob", ",,\nBob"),
        CLEAN.replace("Bob", '"Bob" '),
        CLEAN.replace(",", ", ").replace("age", '"age"'),
        CLEAN.replace("3\n", "3,\n"),
        CLEAN.replace(",", ";").replace("\n", ";;,,\n"),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " ", "   ", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", " \n", "\n\n", "\r\r\n")),
    ],
)
def test_other_dialects_give_the_same_table_without_a_word(read, text):
    table = read(text)
    assert (table.columns, table.rows(), read.notes) == (NAMES, ROWS, "")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Results\n" + CLEAN, "--skip-rows"),
        ("Results,,\n,,\n" + CLEAN, "--skip-rows"),
        ("Results, as of May\n\n" + CLEAN, "--skip-rows"),
        ("Author,Eve,\nYear,2024,\n" + CLEAN, "--skip-rows"),
        ("Made,2024,7\n\n" + CLEAN, "--skip-rows"),
        ('"A title\nof two lines"\n' + CLEAN, "--skip-rows"),
        ("# one; two\n# three\n" + CLEAN, "--skip-rows"),
        ("Results of the spring term\n" + CLEAN.replace(",", " "), "--skip-rows"),
        ("person,,test\n" + CLEAN, "--skip-rows"),
        ("person,person,test\n" + CLEAN, "--skip-rows"),
        (CLEAN.replace("Ann", ",years,points\nAnn"), "one header"),
        (CLEAN + "Total,92,6.75\n", "total"),
        (CLEAN + "\nSource: a survey\n", "footnote"),
        ("```csv\n" + CLEAN + "```\n", "footnote"),
        (CLEAN.replace("Cy", "name,age,score\nCy"), "repeats the header"),
    ],
)
def test_what_surrounds_the_table_is_left_out_with_a_note(read, text, said):
    table = read(text)
    assert (table.columns, table.rows()) == (NAMES, ROWS)
    assert said in read.notes


@pytest.mark.parametrize(
    ("text", "names", "first"),
    [
        ("5,1,a\n7,2,b\n", ["0", "1", "2"], (5, 1, "a")),
        ("5,?,2\n7,2,3\n8,1,1\n", ["0", "1", "2"], (5, None, 2)),
        ("5,,,\n7,2,3,1\n8,1,1,2\n", ["0", "1", "2", "3"], (5, None, None, None)),
        ("# a,b\n1,2\n3,4\n", ["a", "b"], (1, 2)),
        ("1,5;2,5\n3,5;4,5\n", ["0", "1"], (1.5, 2.5)),
        ("2 1  38.50 ?\n1 9  39.2 4\n", ["0", "1", "2", "3"], (2, 1, 38.5, None)),
        ("low,big\nlow,small\nhigh,big\n", ["0", "1"], ("low", "big")),
        ("price,size\nlow,small\nhigh,big\n", ["price", "size"], ("low", "small")),
        ("Cars\nprice,size\nlow,small\nhigh,big\n", ["price", "size"], ("low", "small")),
        ("0,1,2\n5,3,1\n7,7,2\n", ["0", "1", "2"], (5, 3, 1)),
        ("0,1,y\n5,3,1\n7,7,2\n", ["0", "1", "y"], (5, 3, 1)),
        ("land,2019,2020\nPeru,5,3\nMali,7,2\n", ["land", "2019", "2020"], ("Peru", 5, 3)),
        (",a,b\n0,5,3\n1,7,2\n", ["0", "a", "b"], (0, 5, 3)),
        (",a\n0,5\n1,7\n", ["0", "a"], (0, 5)),
        ("a b\n1 5 3\n2 7 2\n3 1 1\n", ["0", "a", "b"], (1, 5, 3)),
        ("a,a,a_2,A\n1,2,3,4\n", ["a", "a_3", "a_2", "A"], (1, 2, 3, 4)),
        ('"two\nlines", b \n1,2\n', ["two lines", "b"], (1, 2)),
        ('18.0   8\t"a b"\n15.5   6\t"c d"\n', ["0", "1", "2"], (18, 8, "a b")),
        ("| a | b |\n|---|---|\n| 1 | 2 |\n", ["a", "b"], (1, 2)),
        ("a,b\n1,x\n2,y\n\noops,z\n3,x\n4,y\n", ["a", "b"], (1, "x")),
        ("x^2,y\n1,2\n", ["x^2", "y"], (1, 2)),
        ("#,y\n1,2\n", ["#", "y"], (1, 2)),
        ("# a b\n1 2\n3 4\n", ["a", "b"], (1, 2)),
        ("^a$,*\n1,x\n2,?\n", ["^a$", "*"], (1, "x")),
        ("name\nAnn Lee\nBob Ray\n", ["name"], ("Ann Lee",)),
        ("full name\nAnn Lee\nBob\nCy\n", ["full name"], ("Ann Lee",)),
        ("amount\n1,5\n2,25\n", ["amount"], (1.5,)),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", ["id", "tags"], (1, "a;b;c")),
        ("who;n\nLee, Ann;1\nRay, Bob;2\n", ["who", "n"], ("Lee, Ann", 1)),
        ('a,b\n5" disk,1\n3" nail,2\n', ["a", "b"], ('5" disk', 1)),
        ('a,b\n"x,\n""y""",1\nz,2\n', ["a", "b"], ('x,\n"y"', 1)),
        ("a,b,c\nx,,\ny,1,2\nz,3,4\n", ["a", "b", "c"], ("x", None, None)),
    ],
)
def test_names_and_first_row(read, text, names, first):
    table = read(text)
    assert (table.columns, table.row(0)) == (names, first)


def test_a_header_of_three_lines_under_a_title(read):
    text = "저장한 날짜: 2017/10/24,,,\r\n,,,\r\n,부산,부산,부산\r\n"
    text += "날짜,기온,기온,기온\r\n,,품질,균질\r\n"
    table = read((text + "2006/1/1,3.6,8,1\r\n2006/1/2,4,8,1\r\n").encode("cp949"))
    assert table.columns == ["날짜", "기온", "기온 품질", "기온 균질"]
    assert table["기온"].to_list() == [3.6, 4]


def test_options_override_what_is_worked_out(read):
    assert read("1,2\n3,4\n", header=True).columns == ["1", "2"]
    assert read("a,b\nc,d\n", header=False).height == 2
    assert read("a,b\n1,2\nc,d\n3,4\n", skip_rows=2).to_dicts() == [{"c": 3, "d": 4}]
    assert read("a:b\n1:2\n", separator=":").columns == ["a", "b"]
    assert read("a,b\tc\n1,2\t3\n", separator="tab").columns == ["a,b", "c"]


@pytest.mark.parametrize("before", [2, 500])
def test_faulty_lines_are_named_wherever_they_lie(read, before):
    start = "a,b,c\n" + "1,2,3\n" * before
    assert read(start + "4,5\n6,7,8\n").row(before) == (4, 5, None)
    assert f"line {before + 2} has fewer than 3 fields" in read.notes
    with pytest.raises(InputError, match=f"line {before + 2} has 4 fields"):
        read(start + "4,5,6,7\n1,2,3\n1,2,3\n")
    with pytest.raises(InputError, match=f"line {before + 2} has a quote left open"):
        read(start + '4,"5,6\n1,2,3\n')


@pytest.mark.parametrize(
    ("usual", "late", "value"),
    [("7", "2.5", 2.5), ("7", "?", None), ("90210", "02134", "02134"), ("2.5", "1,234.5", 1234.5)],
)
def test_a_late_cell_counts_as_much_as_an_early_one(read, usual, late, value):
    assert read.column([usual] * 500 + [late])[-1] == value


def test_a_row_of_missing_marks_is_still_a_row(read):
    assert read("a,b\n1,2\nNA,NA\n3,4\n").rows() == [(1, 2), (None, None), (3, 4)]


def test_a_last_row_that_adds_up_is_a_total_but_a_category_called_total_is_not(read):
    assert read("k,a,b\nw,1,2\nx,3,4\ny,5,6\nz,1,1\n,10,13\n").height == 4
    assert read("k,a\nTotal,1\nShell,3\nEsso,5\nTotal,2\n").height == 4
