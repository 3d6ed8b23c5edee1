"""The parts of generate_schema.py: one module finds the wire types, and each of the others writes them in one form."""
