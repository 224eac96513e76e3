"""The built-in objects and backgrounds, and the code that generates them."""
