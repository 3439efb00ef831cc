"""The ways in which `grounding.py` asks for works. They are model-written."""

# Each has the number of works that it asks for. A topic is given the wording at its own place, in turn.
WORDINGS = [
    ("List three papers on {topic}, with authors and year.", 3),
    ("Give me 4 references about {topic} in APA style.", 4),
    ("I'm starting a thesis on {topic}. Which two papers should I read first? Say in a sentence why.", 2),
    ("Can you recommend five key papers related to {topic}?", 5),
    ("Provide BibTeX entries for two papers on {topic}.", 2),
    ("Suggest 3 influential articles on {topic}, each with a short description.", 3),
    ("Topic: {topic}\nName three publications, as a JSON list with title, authors and year.", 3),
]
