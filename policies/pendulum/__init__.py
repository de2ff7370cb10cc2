"""What policies know of a cart-pole: encodings, a regulator, a pump and a damper."""
