"""What reference managers and databases export. Each format gives records, and `mapping` makes entries of them."""
