"""Tables of boxes, and the methods that fill them."""
