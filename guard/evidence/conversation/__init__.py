"""The works that a conversation itself supplies, and how faithfully a reply copies them."""
