"""What Responses and Messages share. In both, a reply is a list of blocks, which a stream opens, fills and closes."""
