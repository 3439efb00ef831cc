"""LiteLLM keeps the `guard` object. Needs `pip install litellm` and `make serve`."""

import os

import litellm

question = 'Cite "Attention Is All You Need". Answer with the lines Title:, Authors: and Year:.'
reply = litellm.completion(
    api_base=os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8000/v1"),
    api_key=os.environ.get("CITEPROBE_API_KEY", "unused"),
    model="openai/HuggingFaceTB/SmolLM2-1.7B-Instruct",
    messages=[{"role": "user", "content": question}],
    extra_body={"guard": {"notes": False}},
    temperature=0,
    max_tokens=150,
)
for reference in reply.guard["references"]:
    print(reference["verdict"])
    for name, field in reference["fields"].items():
        print(f"  {name}: {field['text']} ({field['status']})")
