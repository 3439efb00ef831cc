"""Counts the files that are misread, among small bibliographies of real works that are saved in each encoding."""

import gzip
import json
import random
from collections.abc import Sequence
from itertools import islice

from shared_data import SHARED

from guard.drafts.files import decode

FILES = 500
LAYOUTS = (
    "@article{{k,\n author={{{names}}},\n title={{{title}}},\n journal={{{venue}}},\n year={year}\n}}\n",
    "{names} ({year}). {title}. {venue}.\n",
    "TY  - JOUR\nAU  - {names}\nTI  - {title}\nJO  - {venue}\nPY  - {year}\nER  - \n",
)
Work = dict[str, str]
# The catalogue has next to no works in these languages.
RUSSIAN = [
    {"names": "Колмогоров А. Н.", "title": "Основные понятия теории вероятностей", "venue": "ОНТИ", "year": "1936"},
    {"names": "Выготский Л. С.", "title": "Мышление и речь", "venue": "Соцэкгиз", "year": "1934"},
    {"names": "Пропп В. Я.", "title": "Морфология сказки", "venue": "Academia", "year": "1928"},
]
CHINESE = [
    {"names": "周志华", "title": "机器学习", "venue": "清华大学出版社", "year": "2016"},
    {"names": "李航", "title": "统计学习方法", "venue": "清华大学出版社", "year": "2012"},
    {"names": "费孝通", "title": "乡土中国", "venue": "观察社", "year": "1948"},
]


def real_works() -> list[Work]:
    with gzip.open(SHARED / "catalog/dblp_csmetrics.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = map(json.loads, islice(lines, 200_000, None, 10))
        return [row | {"names": " and ".join(row.get("authors", []))} for row in rows]


def misread(encoding: str, marked: Sequence[Work], plain: Sequence[Work], others: int) -> int:
    """Each file has one work with letters outside ASCII, among `others` without."""
    chance, count = random.Random(0), 0
    for _ in range(FILES):
        works, layout = [chance.choice(marked), *chance.sample(plain, others)], chance.choice(LAYOUTS)
        chance.shuffle(works)
        text = "".join(map(layout.format_map, works))
        count += decode(text.encode(encoding)) != text
    return count


def main() -> None:
    texts = [(LAYOUTS[1].format_map(work), work) for work in real_works()]
    plain = [work for text, work in texts if text.isascii()]
    accented = [work for text, work in texts if not text.isascii()]
    western = [
        work for text, work in texts if not text.isascii() and text == text.encode("cp1252", "ignore").decode("cp1252")
    ]
    every = accented + (RUSSIAN + CHINESE) * 100
    print(f"Misread, of {FILES} files with 1, 3, 10 and 100 entries")
    for encoding, marked in {
        "utf-8": every,
        "utf-16": every,
        "cp1252": western,
        "cp1251": RUSSIAN,
        "gbk": CHINESE,
    }.items():
        print(f"{encoding:8}", *(f"{misread(encoding, marked, plain, others):4}" for others in (0, 2, 9, 99)))


if __name__ == "__main__":
    main()
