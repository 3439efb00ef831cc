"""How a citation differs from a record, and which records are of its work. Nothing here accuses."""
