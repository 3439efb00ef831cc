"""Reading a reference as the JSON reports give it."""


def wrong_fields(reference):
    return [name for name, field in reference["fields"].items() if field["status"] == "wrong"]


def wrong_details(reference):
    return [name for name, detail in reference["details"].items() if detail["status"] == "wrong"]


def values(reference):
    return {name: field["text"] for name, field in reference["fields"].items()}
