"""Asks the server for references, and prints each one's risks as soon as they arrive. Run `make serve` first."""

import os
import sys

from openai import APIConnectionError, OpenAI

client = OpenAI(base_url=os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8000/v1"), api_key="unused")
try:
    model = client.models.list().data[0].id
except APIConnectionError:
    sys.exit(f"No server answers at {client.base_url}. Run `make serve`, and wait until it prints its address.")
question = " ".join(sys.argv[1:]) or "Recommend four classic books on economics, with author and year."
stream = client.chat.completions.create(
    model=model,
    messages=[{"role": "user", "content": question}],
    temperature=0,
    max_tokens=300,
    stream=True,
)

line, printed, waiting, seen = "", 0, [], set()


def show_risks():
    while waiting and waiting[0]["end"] <= printed:
        # An upstream model's fields have no risk.
        fields = [pair for pair in waiting.pop(0)["fields"].items() if pair[1]["risk"] is not None]
        print("   ↳", ", ".join(f"{name} {field['risk']:.2f}{' ⚠' * field['flagged']}" for name, field in fields))


for chunk in stream:
    [choice] = chunk.choices
    # A reference comes again with its verdict.
    for reference in getattr(chunk, "guard", {}).get("references", []):
        if reference["start"] not in seen:
            seen.add(reference["start"])
            waiting.append(reference)
    *finished, line = (line + (choice.delta.content or "") + "\n" * bool(choice.finish_reason)).split("\n")
    for text in finished:
        print(text)
        printed += len(text) + 1
        show_risks()
    show_risks()
