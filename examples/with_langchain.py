"""LangChain shows only a reply's text, where the notes are. Needs `pip install langchain-openai` and `make serve`."""

import os

from langchain_openai import ChatOpenAI

model = ChatOpenAI(
    base_url=os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8000/v1"),
    api_key=os.environ.get("CITEPROBE_API_KEY", "unused"),
    model="HuggingFaceTB/SmolLM2-1.7B-Instruct",
    default_headers={"X-Guard-Mode": "repair"},
    temperature=0,
    max_tokens=150,
)
for chunk in model.stream('Cite "Attention Is All You Need". Answer with the lines Title:, Authors: and Year:.'):
    print(chunk.content, end="", flush=True)
print()
