"""Prompts as people type them in a chat: no format is asked for, and the reply is given no opening.

A benchmark stores only seeds, so changing anything here changes the prompts that it is rebuilt with.
"""

from random import Random

from training.benchmark.prompts import QuestionPrompt

SITUATIONS = (
    *("",) * 8,
    "Hi! ",
    "Quick question. ",
    "I have a seminar next week. ",
    "sorry if this is obvious, but ",
    "I'm putting a course together. ",
    "A colleague and I can't agree. ",
    "I'm a complete beginner. ",
    "This is for an essay that is due soon. ",
    "I finally have some free time. ",
    "My memory is failing me. ",
    "I run a small newsletter. ",
    "Hope you can help. ",
)
# Each form has the most references that are kept of a reply, and its requests.
FORMS: dict[str, tuple[int, tuple[str, ...]]] = {
    "subject": (
        5,
        (
            "What should I read to get into {}?",
            "Which books on {} are worth my time?",
            "Can you suggest some good books? I like {}.",
            "Where would you start with {}? Books only.",
            "What are the books that everyone into {} has read?",
            "I'd like a short reading list for {}.",
            "Any lesser-known gems in {}?",
            "What are some recent books about {}?",
        ),
    ),
    "author": (
        4,
        (
            "What did {} write?",
            "Which books by {} are the best?",
            "I want to read more of {}. What is there?",
            "List the main works of {}.",
            "In what order did {}'s books come out?",
        ),
    ),
    "alike": (
        4,
        (
            'I loved "{}". What else would I enjoy?',
            "Are there other books like {}?",
            "Just finished {}, and I need the next one.",
            'Which books influenced "{}"?',
        ),
    ),
    "landmark": (
        2,
        (
            "Which paper introduced {}?",
            "What do I cite for {}?",
            "What is the original paper on {}?",
            "Who first published {}, and in what paper?",
            "I need the standard reference for {}.",
            "Is there a classic paper behind {}? What is it called?",
            "Name the most important papers on {}.",
            "I mention {} in my report, and have to give the source.",
        ),
    ),
    "research": (
        3,
        (
            "What are the key papers in this area: {}?",
            "My topic is this: {}. What has been published?",
            "{}: what should my literature review cover? Name some papers.",
            "Point me to a few studies. The field: {}.",
        ),
    ),
}
DETAILS = (
    "",
    "",
    " Include the author and the year.",
    " With authors and dates, please.",
    " Title, who wrote it, and when.",
    " Just titles, authors and years.",
    " Tell me who wrote each and the year of publication.",
    " Keep it short, but say who and when.",
)
PAPER_DETAILS = (
    *DETAILS,
    " Give the full citation.",
    " I need the title, the authors, where it appeared and the year.",
    " A proper reference would be great, with a DOI if there is one.",
    " Please say which conference or journal, too.",
)
# This is what the server uses for a model that states none.
TEMPERATURE = 0.7


def chat(seed: int, form: str, subject: str) -> QuestionPrompt:
    random, (references, requests) = Random(seed), FORMS[form]
    details = PAPER_DETAILS if form in ("landmark", "research") else DETAILS
    request = random.choice(SITUATIONS) + random.choice(requests).format(subject) + random.choice(details)
    request = request.lower() if random.random() < 0.15 else request
    return QuestionPrompt([{"role": "user", "content": request}], "", references, TEMPERATURE)
