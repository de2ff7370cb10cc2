"""What policies know of a hand."""
