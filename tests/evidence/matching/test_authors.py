import pytest

from guard.evidence.matching.authors import compare_authors
from guard.evidence.records import Record
from tests.helpers.matching import hows

RESNET = ("Kaiming He", "Xiangyu Zhang", "Shaoqing Ren", "Jian Sun")


@pytest.mark.parametrize(
    ("written", "known", "expected"),
    [
        ("Kaiming He, Xiangyu Zhang, Shaoqing Ren, and Jian Sun", RESNET, "correct"),
        ("Kaiming He, Xiangyu Zhang, Shaoqing Ren, Jian Sun", RESNET, "correct"),
        ("He, K., Zhang, X., Ren, S., & Sun, J.", RESNET, "correct"),
        ("He K, Zhang X, Ren S, Sun J", RESNET, "correct"),
        ("HE, K.; ZHANG, X.; REN, S.; SUN, J.", RESNET, "correct"),
        ("He, Kaiming, Xiangyu Zhang, Shaoqing Ren, and Jian Sun", RESNET, "correct"),
        ("He Kaiming, Zhang Xiang-Yu, Ren Shaoqing, Sun Jian", RESNET, "correct"),
        ("He, Zhang, Ren and Sun", RESNET, "correct"),
        ("He et. al.", RESNET, "correct"),
        ("He, Kaiming and Zhang, Xiangyu and others", RESNET, "correct"),
        ("Kaiming He and Xiangyu Zhang", RESNET, "omitted"),
        ("He, J., et al.", RESNET, "replaced"),
        ("Kevin He et al.", RESNET, "replaced"),
        ("K. He, X. Zhang, S. Ren, J. Sun, and G. Hinton", RESNET, "extended"),
        ("K. He, K. He, S. Ren, J. Sun", RESNET, "repeated, omitted"),
        ("Fyodor Dostoevsky", ("Fyodor Dostoyevsky",), "correct"),
        ("Fedor Dostoevskii", ("Fyodor Dostoyevsky",), "correct"),
        ("Lev Tolstoi", ("Leo Tolstoy",), "correct"),
        ("Kay Li", ("Kai Li",), "spelling"),
        ("et al.", RESNET, "unknown"),
        ("Jiajun Zhang, Chengqing Zong", ("Jiajun Zhang", "Chengqing Zong"), "correct"),
        ("van der Maaten, L.", ("Laurens van der Maaten",), "correct"),
        ("Maaten, Laurens van der", ("Laurens van der Maaten",), "correct"),
        ("L. Kaiser", ("Łukasz Kaiser 0001",), "correct"),
        ('Schmidhuber, J{\\"u}rgen', ("Jürgen Schmidhuber",), "correct"),
        ("Juergen Schmidhuber", ("Jürgen Schmidhuber",), "correct"),
        ("García Márquez, G.", ("Gabriel García Márquez",), "correct"),
        ("Y. Le Cun", ("Yann LeCun",), "correct"),
        ("Tolkien JRR", ("J.R.R. Tolkien",), "correct"),
        ("Scott Fitzgerald", ("F. Scott Fitzgerald",), "correct"),
        ("Tom Cormen", ("Thomas H. Cormen",), "correct"),
        ("Michael B. Jordan", ("Michael I. Jordan",), "replaced"),
        ("Brian Herbert", ("Frank Herbert",), "replaced"),
        ("{Food and Agriculture Organization}", ("Food and Agriculture Organization",), "correct"),
        ("K. He, X. Zhang", ("Kaiming He", "others"), "unknown"),
        ("K. He", (), "unknown"),
        ("Yann LeCun, Andrew Ng", RESNET, "other"),
        ("K. He, G. Hinton, X. Zhang, S. Ren, J. Sun", RESNET, "added"),
        ("Kaiming He, Xiangyu Zhang, Shaoqing Ren, Eric Sun", RESNET, "renamed"),
        ("Kaiming He, Xavier Zhang, Shaoqing Ren, Jian Sun", RESNET, "misnamed"),
        ("Kaiming He, Xiangyu Zhnag, Shaoqing Ren, Jian Sun", RESNET, "spelling"),
        ("Lowe, David G.", ("G. LoweDavid",), "correct"),
        ("Laskin, Misha and Wildes, Richard P", ("Michael Laskin", "Rick Wildes"), "correct"),
        ("Jelinek, Frederick and Kumar, Akash", ("Fredrick Jelinek", "Aakash Kumar"), "correct"),
        ("Moreno-Noguer, Francesc and Philip, S Yu", ("Francesc Moreno", "Philip S. Yu"), "correct"),
        ("Amir Gholami", ("Amir Gholaminejad",), "correct"),
    ],
)
def test_authors(written, known, expected):
    assert hows(compare_authors(written, Record(title="A work", authors=known))) == expected


def test_a_translator_may_be_left_out_of_a_book_but_not_its_author():
    book = Record(title="The Idiot", authors=("Fyodor Dostoyevsky", "Constance Garnett"), type="book")
    assert [hows(compare_authors(name, book)) for name in book.authors] == ["correct", "omitted"]


def test_strangers_are_named_whole():
    [difference] = compare_authors("He, Kevin and Zhang, Xiangyu and Ren, S. T.", Record(title="A", authors=RESNET[:2]))
    assert difference.names == ("He, Kevin", "Ren, S. T.")
